package server

import (
	"crypto"
	_ "crypto/sha256" // the hashes of certificates
	_ "crypto/sha512"
	"crypto/tls"
	"crypto/x509"

	"github.com/xdg-go/scram"

	"deltad/internal/sqlerr"
)

func errTLSRequired() error {
	return sqlerr.New(sqlerr.InvalidAuthorizationSpecification, "the server requires TLS (SSL), and this connection is not encrypted").
		WithHint("Connect with sslmode=require or verify-full.")
}

// channelBinding returns what ties a SCRAM exchange to the server's certificate: its hash, by the function of its
// signature (RFC 5929). There is none for a signature that names no function, or if the certificate can vary.
func channelBinding(config *tls.Config) (none scram.ChannelBinding) {
	if config == nil || len(config.Certificates) != 1 || config.GetCertificate != nil || config.GetConfigForClient != nil {
		return none
	}
	certificate, err := x509.ParseCertificate(config.Certificates[0].Certificate[0])
	if err != nil {
		return none
	}
	var function crypto.Hash
	switch certificate.SignatureAlgorithm {
	case x509.SHA1WithRSA, x509.ECDSAWithSHA1, x509.SHA256WithRSA, x509.ECDSAWithSHA256:
		function = crypto.SHA256
	case x509.SHA384WithRSA, x509.ECDSAWithSHA384:
		function = crypto.SHA384
	case x509.SHA512WithRSA, x509.ECDSAWithSHA512:
		function = crypto.SHA512
	default:
		return none
	}
	hash := function.New()
	hash.Write(certificate.Raw)
	return scram.ChannelBinding{Type: scram.ChannelBindingTLSServerEndpoint, Data: hash.Sum(nil)}
}
