package objectstore_test

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"deltad/objectstore"
	"deltad/test/vendors"
)

func TestALoanOnAzureIsASASForOneDirectory(t *testing.T) {
	v := vendors.StartAzure(t, vendors.Azure{Hierarchical: true})
	loan, err := reach(t, v.Access).Lend(t.Context(), v.Root+"/tables/t")
	require.NoError(t, err)
	sas, err := url.ParseQuery(loan.SAS)
	require.NoError(t, err)
	assert.Equal(t, []string{"rl", "d", "2"}, []string{sas.Get("sp"), sas.Get("sr"), sas.Get("sdd")})
	assert.WithinDuration(t, time.Now().Add(time.Hour), loan.Expires, time.Minute)

	// The string to sign of "Create a service SAS", from version 2020-12-06.
	key, _ := base64.StdEncoding.DecodeString(v.Access.AccountKey)
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "rl\n%s\n%s\n/blob/acme/lake/tables/t\n\n\n\n%s\nd\n\n\n\n\n\n\n", sas.Get("st"), loan.Expires.Format(time.RFC3339), sas.Get("sv"))
	assert.Equal(t, base64.StdEncoding.EncodeToString(mac.Sum(nil)), sas.Get("sig"))

	flat := vendors.StartAzure(t, vendors.Azure{})
	_, err = reach(t, flat.Access).Lend(t.Context(), flat.Root+"/tables/t")
	require.ErrorIs(t, err, objectstore.ErrUnsupported)
	v.Access.AccountKey, v.Access.SASToken = "", "sig=own"
	_, err = reach(t, v.Access).Lend(t.Context(), v.Root+"/tables/t")
	require.ErrorIs(t, err, objectstore.ErrUnsupported, "the server's own is not passed on")
}

func TestNothingIsLentWhereAPolicyWouldNotHold(t *testing.T) {
	v := vendors.StartS3(t, vendors.S3{}) // which checks no signature
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>"+
			"<SessionToken>c</SessionToken></Credentials></AssumeRoleResult></AssumeRoleResponse>")
	}))
	defer sts.Close()
	v.Access.STSEndpoint = sts.URL
	for folder, reason := range map[string]string{"/t": "lets them write", "/t*": "pattern", "": "not a folder"} {
		_, err := reach(t, v.Access).Lend(t.Context(), v.Root+folder)
		require.ErrorIs(t, err, objectstore.ErrUnsupported)
		assert.ErrorContains(t, err, reason)
	}
}

func TestALoanAtGoogleIsATokenWithABoundary(t *testing.T) {
	var boundary gjson.Result
	google := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/token":
			fmt.Fprint(w, `{"access_token": "own", "token_type": "Bearer", "expires_in": 3600}`)
		case r.URL.Path == "/v1/token" && r.FormValue("subject_token") == "own":
			boundary = gjson.Get(r.FormValue("options"), "accessBoundary.accessBoundaryRules")
			fmt.Fprint(w, `{"access_token": "narrow", "expires_in": 1800}`)
		case r.Header.Get("Authorization") == "Bearer own":
			fmt.Fprint(w, `{"name": "x", "size": "7", "generation": "1"}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer google.Close()
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "deltad@example.com", "token_uri": google.URL + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	require.NoError(t, err)
	file := t.TempDir() + "/account.json"
	require.NoError(t, os.WriteFile(file, account, 0o600))
	stores := reach(t, objectstore.Access{Bucket: "gs://", Endpoint: google.URL, STSEndpoint: google.URL, CredentialsFile: file})

	object, err := stores.Stat(t.Context(), "gs://lake/x")
	require.NoError(t, err)
	assert.EqualValues(t, 7, object.Size)
	loan, err := stores.Lend(t.Context(), `gs://lake/t"1`)
	require.NoError(t, err)
	assert.Equal(t, "narrow", loan.AccessToken)
	assert.Equal(t, `[["inRole:roles/storage.objectViewer"]]`, boundary.Get("#.availablePermissions").Raw)
	assert.Equal(t, 2, strings.Count(boundary.Get("0.availabilityCondition.expression").Str, `t\"1/")`))
}
