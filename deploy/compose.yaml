# deltad with its warehouse in an S3 server. There are no default passwords: see docs/deployment.md.
name: deltad

x-hardening: &hardening
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  deltad:
    <<: *hardening
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    depends_on:
      bucket:
        condition: service_completed_successfully
    environment:
      DELTAD_ADMIN_PASSWORD: ${DELTAD_ADMIN_PASSWORD:?choose a password for the user admin}
      DELTAD_WAREHOUSE: s3://lake/warehouse
      DELTAD_ALLOW_LOCATION: s3://lake/external
      DELTAD_S3_ENDPOINT: http://s3:9000
      DELTAD_S3_REGION: us-east-1
      AWS_ACCESS_KEY_ID: deltad
      AWS_SECRET_ACCESS_KEY: &secret ${S3_SECRET_KEY:?choose a secret of at least 8 characters for the S3 server}
      AWS_EC2_METADATA_DISABLED: "true"
    # Only this machine can connect. Set DELTAD_TLS_CERT and DELTAD_TLS_KEY before you open these further.
    ports: ["127.0.0.1:5433:5433", "127.0.0.1:8080:8080"]
    volumes: ["scratch:/var/lib/deltad"]
    read_only: true
    tmpfs: [/tmp]
    restart: unless-stopped
    stop_grace_period: 1m

  s3:
    <<: *hardening
    image: &minio quay.io/minio/minio:RELEASE.2025-01-20T14-49-07Z
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: deltad
      MINIO_ROOT_PASSWORD: *secret
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: ["lake:/data"]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 5s
      retries: 12
    restart: unless-stopped

  # Makes the bucket, and ends.
  bucket:
    <<: *hardening
    image: *minio
    depends_on:
      s3:
        condition: service_healthy
    environment:
      SECRET: *secret
    entrypoint: [sh, -ec, 'mc alias set s3 http://s3:9000 deltad "$$SECRET" && mc mb --ignore-existing s3/lake']

volumes:
  lake:
  scratch:
