package vendors

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"testing"

	"deltad/objectstore"
)

const (
	account = "acme"
	// newestVersion is that of a region which the latest ones have not reached.
	newestVersion = "2025-01-05"
)

// Azure is the settings of a storage account.
type Azure struct {
	// Hierarchical gives it real folders, and takes away listings that start at a name.
	Hierarchical bool
}

// StartAzure serves a container until the test ends. It takes no batches and no blocks.
func StartAzure(t testing.TB, settings Azure) *Store {
	s, endpoint := start(t, settings)
	s.Root = "abfss://" + bucket + "@" + account + ".dfs.core.windows.net"
	s.Access = objectstore.Access{Bucket: "az://", Endpoint: endpoint + "/" + account, Account: account, AccountKey: "bm9uZQ=="}
	return s
}

func (Azure) busyCode(status int) string {
	if status == http.StatusConflict {
		return "Conflict"
	}
	return "ServerBusy"
}

// blobName takes a backslash for a slash, and drops the final dots of each part.
func blobName(asked string) string {
	parts := strings.Split(strings.ReplaceAll(asked, `\`, "/"), "/")
	for i, part := range parts {
		parts[i] = strings.TrimRight(part, ".")
	}
	return strings.Join(parts, "/")
}

func (a Azure) serve(s *Store, w http.ResponseWriter, r *http.Request, body []byte) {
	name, asked, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"+account+"/"), "/")
	key, query := blobName(asked), r.URL.Query()
	o, exists := s.objects.Get(key)
	switch etag := r.Header.Get("If-Match"); {
	case r.Header.Get("x-ms-version") > newestVersion:
		refuse(w, http.StatusBadRequest, "InvalidHeaderValue", "The version is not known.\nRequestId:1")
	case name != bucket:
		refuse(w, http.StatusNotFound, "ContainerNotFound", "There is no such container.\nRequestId:1")
	case query.Get("comp") == "list" && (!a.Hierarchical || !query.Has("startFrom")):
		s.listAzure(w, query)
	case query.Get("restype") == "account":
		w.Header().Set("x-ms-is-hns-enabled", strconv.FormatBool(a.Hierarchical))
	case query.Has("comp"):
		refuse(w, http.StatusBadRequest, "UnsupportedQueryParameter", "A parameter is not supported.")
	case exists && r.Header.Get("If-None-Match") == "*":
		refuse(w, http.StatusConflict, "BlobAlreadyExists", "The blob exists.")
	case etag != "" && etag != o.etag:
		refuse(w, http.StatusPreconditionFailed, "ConditionNotMet", "A condition does not hold.")
	case r.Method == http.MethodPut:
		for folder := path.Dir(key); a.Hierarchical && folder != "."; folder = path.Dir(folder) {
			s.put(w, folder, object{folder: true})
		}
		s.put(w, key, object{data: body})
		o, _ = s.objects.Get(key)
		w.Header().Set("Last-Modified", o.modified.Format(http.TimeFormat))
		w.WriteHeader(http.StatusCreated)
	case !exists:
		refuse(w, http.StatusNotFound, "BlobNotFound", "There is no such blob.")
	case r.Method == http.MethodDelete && o.folder && s.holdsAny(key):
		refuse(w, http.StatusConflict, "DirectoryIsNotEmpty", "The folder is not empty.")
	case r.Method == http.MethodDelete:
		s.objects.Delete(key)
		w.WriteHeader(http.StatusAccepted)
	default:
		if o.folder {
			w.Header().Set("x-ms-meta-hdi_isfolder", "true")
		}
		r.Header.Set("Range", r.Header.Get("x-ms-range"))
		get(w, r, o)
	}
}

func (s *Store) holdsAny(folder string) (found bool) {
	s.page(folder+"/", "", true, func(string, object) { found = true })
	return found
}

func (s *Store) listAzure(w http.ResponseWriter, query url.Values) {
	marker, _ := hex.DecodeString(query.Get("marker"))
	fmt.Fprint(w, "<EnumerationResults><Blobs>")
	next := s.page(query.Get("prefix"), max(string(marker), query.Get("startFrom")), query.Get("delimiter") == "", func(key string, o object) {
		if escape(key) == key {
			fmt.Fprintf(w, "<Blob><Name>%s</Name>", key)
		} else {
			fmt.Fprintf(w, `<Blob><Name Encoded="true">%s</Name>`, url.QueryEscape(key))
		}
		fmt.Fprintf(w, "<Properties><Last-Modified>%s</Last-Modified><Etag>%s</Etag><Content-Length>%d</Content-Length></Properties>",
			o.modified.Format(http.TimeFormat), strings.Trim(o.etag, `"`), len(o.data))
		if o.folder {
			fmt.Fprint(w, "<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>")
		}
		fmt.Fprint(w, "</Blob>")
	})
	fmt.Fprintf(w, "</Blobs><NextMarker>%x</NextMarker></EnumerationResults>", next)
}
