# Build from the root of a checkout: docker build -f deploy/Dockerfile -t deltad .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
RUN make release VERSION="$VERSION" && mkdir /state

# The binary is static. This base adds only root certificates, /tmp and a user.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/dist/deltad /usr/local/bin/deltad
COPY --from=build --chown=65532:65532 /state /var/lib/deltad
USER 65532:65532
WORKDIR /var/lib/deltad
VOLUME /var/lib/deltad
# These addresses are not loopback, so a new warehouse needs DELTAD_ADMIN_PASSWORD or DELTAD_ADMIN_PASSWORD_FILE.
ENV DELTAD_LISTEN=0.0.0.0:5433 \
    DELTAD_HTTP=0.0.0.0:8080 \
    DELTAD_WAREHOUSE=/var/lib/deltad/warehouse \
    DELTAD_SCRATCH=/var/lib/deltad/scratch
EXPOSE 5433 8080
ENTRYPOINT ["/usr/local/bin/deltad"]
CMD ["serve"]
