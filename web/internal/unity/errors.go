package unity

import (
	"errors"
	"net/http"
	"strings"

	"go.uber.org/zap"

	"deltad/internal/redact"
	"deltad/internal/sqlerr"
)

type errorResponse struct {
	Code    string        `json:"error_code"`
	Message string        `json:"message"`
	Details []errorDetail `json:"details"`
}

type errorDetail struct {
	Type   string `json:"@type"`
	Reason string `json:"reason"`
}

// refusals gives SQLSTATEs, or their classes, the codes and statuses of Unity Catalog. The first match counts.
var refusals = []struct {
	state  sqlerr.Code
	code   string
	status int
}{
	{sqlerr.InvalidPassword, "UNAUTHENTICATED", http.StatusUnauthorized},
	{sqlerr.InsufficientPrivilege, "PERMISSION_DENIED", http.StatusForbidden},
	{sqlerr.InvalidCatalogName, "CATALOG_NOT_FOUND", http.StatusNotFound},
	{sqlerr.InvalidSchemaName, "SCHEMA_NOT_FOUND", http.StatusNotFound},
	{sqlerr.UndefinedTable, "TABLE_NOT_FOUND", http.StatusNotFound},
	{sqlerr.DuplicateTable, "TABLE_ALREADY_EXISTS", http.StatusBadRequest},
	{sqlerr.FeatureNotSupported, "UNIMPLEMENTED", http.StatusNotImplemented},
	{sqlerr.TooManyConnections, "RESOURCE_EXHAUSTED", http.StatusTooManyRequests},
	{sqlerr.DataCorrupted, "DATA_LOSS", http.StatusInternalServerError},
	{"22", "INVALID_ARGUMENT", http.StatusBadRequest},
	{"42", "INVALID_ARGUMENT", http.StatusBadRequest},
	{"54", "INVALID_ARGUMENT", http.StatusBadRequest},
	{"25", "FAILED_PRECONDITION", http.StatusBadRequest},
	{"2B", "FAILED_PRECONDITION", http.StatusBadRequest},
	{"55", "FAILED_PRECONDITION", http.StatusBadRequest},
	{"40", "ABORTED", http.StatusConflict},
	{"", "INTERNAL", http.StatusInternalServerError},
}

func invalid(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func (a *API) refuse(w http.ResponseWriter, r *http.Request, err error) {
	e, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		e = sqlerr.New(sqlerr.InternalError, "%v", err)
	}
	message := e.Message
	if more := strings.TrimSpace(e.Detail + " " + e.Hint); more != "" {
		message += ". " + more
	}
	message = redact.Text(message)
	for _, refusal := range refusals {
		if !strings.HasPrefix(string(e.Code), string(refusal.state)) {
			continue
		}
		switch refusal.status {
		case http.StatusUnauthorized:
			w.Header().Set("WWW-Authenticate", `Bearer realm="deltad"`)
		case http.StatusInternalServerError:
			a.log.Warn("a request to the REST API failed", zap.String("from", r.RemoteAddr), zap.String("error", message))
		}
		send(w, refusal.status, errorResponse{refusal.code, message, []errorDetail{{"type.googleapis.com/google.rpc.ErrorInfo", refusal.code}}})
		return
	}
}
