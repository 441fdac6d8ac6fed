# Settings of deltad; docs/configuration.md has the details. A flag or a DELTAD_* variable overrides this file.
# A setting that is commented out shows its default, or an example if it has none.

## Where it listens. Any address but loopback needs a user: see admin-password.
listen: 127.0.0.1:5433
# The console, /healthz, /readyz and /metrics. Without this setting they are off.
http: 127.0.0.1:8080

## Logins
# The first admin is created at the start, given a password. There is no default password. Give it as
# DELTAD_ADMIN_PASSWORD, in a file of its own, or here.
#admin-user: admin
#admin-password-file: /etc/deltad/admin-password
#admin-password: ""
# PEM files of the certificate with its chain, and of its key.
#tls-cert: /etc/deltad/cert.pem
#tls-key: /etc/deltad/key.pem
#tls-required: false

## Tables
# The folder, or the URL in a bucket, of the catalog and the managed tables.
warehouse: /var/lib/deltad/warehouse
# Where external tables, and files to load, may lie.
#allow-location: [/data/lake, "s3://lake/external"]
# A local folder for uncommitted files, spills and the file cache. A local warehouse has one inside.
#scratch: /var/cache/deltad
# The bound on local copies of files in buckets.
#cache-size: 20GiB

## S3, Azure and Google. Credentials are found as each vendor's SDK finds them.
#s3-endpoint: https://s3.example.com
#s3-region: us-east-1
#s3-path-style: true
#azure-account: acme
#azure-endpoint: https://blob.example.com
#gcs-endpoint: https://storage.example.com
# Settings and credentials by bucket; see docs/cloud.md.
#stores: [{bucket: "s3://open-data", anonymous: true}]

## SQL
# Whose meaning SQL has where they clash: postgres or spark.
#dialect: postgres
# A Spark Connect server, for sessions that SET deltad.engine = 'spark'.
#spark: sc://spark.example.com:15002

## Limits
# The query engine's memory, beyond which it spills to disk. The default is 80% of the machine's.
#memory-limit: 4GB
# All that it spills. The default is 90% of the free space.
#max-spill-size: 200GiB
# The rows that one cursor, RETURNING or load may store.
#max-spool-size: 100GiB
#max-connections: 500
#login-timeout: 1m
#max-statement-size: 256MiB
#max-nesting-depth: 1000

## Logs, which go to standard error
# debug, info, warn or error.
#log-level: info
# Statements that take this long are logged. The default, 0, logs none.
#slow-statement: 1s
# With off, this server leaves schedules and jobs to the others.
#scheduler: "on"
