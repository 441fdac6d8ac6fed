package redact

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAreHidden(t *testing.T) {
	for _, text := range []string{
		`SET TBLPROPERTIES ('fs.s3a.secret.key' = 'it''s hunter2', 'a' = 'kept')`,
		`TBLPROPERTIES ('password' 'hunter2', 'a' 'kept')`,
		`{"a":"kept","fs.azure.account.key.x.dfs.core.windows.net":"a\"hunter2"}`,
		`('service.key' = 'hunter2', 'other.key' 'hunter2', 'a' = 'kept')`,
		`s3://AKIA:hun/hunter2@kept/path`,
		`https://host/c?sv=1&sig=hunter2&se=kept`,
		`AccountName=kept;AccountKey=hunter2==;`,
		`kept, api_key = 'cut in hunter2`,
	} {
		assert.NotContains(t, Text(text), "hunter2")
		assert.Contains(t, Text(text), "kept")
	}
	assert.Equal(t, Hidden, Value("AWS_SECRET_ACCESS_KEY", "hunter2"))
	assert.Equal(t, Hidden, Value("service.key", "hunter2"))
}

func TestOtherTextStays(t *testing.T) {
	for _, text := range []string{"abfss://data@account.dfs.core.windows.net/t", "http://127.0.0.1:9000/b", "SELECT token FROM t WHERE design = 1 AND t.order_key = 2"} {
		assert.Equal(t, text, Value("delta.appendOnly", text))
	}
}
