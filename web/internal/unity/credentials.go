package unity

import (
	"context"
	"net/http"
	"time"

	"deltad/exec"
	"deltad/internal/sqlerr"
)

type credentialsRequest struct {
	TableID   string `json:"table_id"`
	Operation string `json:"operation"`
}

type credentials struct {
	AWS struct {
		AccessKeyID     string `json:"access_key_id"`
		SecretAccessKey string `json:"secret_access_key"`
		SessionToken    string `json:"session_token"`
	} `json:"aws_temp_credentials,omitzero"`
	Azure struct {
		SAS string `json:"sas_token"`
	} `json:"azure_user_delegation_sas,omitzero"`
	Google struct {
		Token string `json:"oauth_token"`
	} `json:"gcp_oauth_token,omitzero"`
	Expires int64  `json:"expiration_time"`
	URL     string `json:"url"`
}

func lendCredentials(ctx context.Context, d *exec.Directory, r *http.Request) (c credentials, _ error) {
	request, err := decode[credentialsRequest](r)
	switch {
	case err != nil:
		return c, err
	case request.Operation == "READ_WRITE":
		return c, sqlerr.New(sqlerr.InsufficientPrivilege, "credentials are only for the operation READ").WithHint("Write through SQL. To read, attach with READ_ONLY in DuckDB, and pass operation='READ' in Daft.")
	case request.Operation != "READ" || request.TableID == "":
		return c, invalid("table_id is required, and operation must be READ")
	}
	location, loan, err := d.Lend(ctx, request.TableID)
	if loan.Expires.IsZero() { // on disk there are none, but clients want to know when to ask again
		loan.Expires = time.Now().Add(time.Hour)
	}
	c.AWS.AccessKeyID, c.AWS.SecretAccessKey, c.AWS.SessionToken = loan.AccessKeyID, loan.SecretAccessKey, loan.SessionToken
	c.Azure.SAS, c.Google.Token, c.Expires, c.URL = loan.SAS, loan.AccessToken, loan.Expires.UnixMilli(), urlOf(location)
	return c, err
}
