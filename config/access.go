package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"
)

// passwordKey has no flag, since every user of a machine can see a command line.
const passwordKey = "admin-password"

// Access says who may log in, and how.
type Access struct {
	// AdminUser is to be created with AdminPassword, unless it exists. Both are set or neither.
	AdminUser, AdminPassword string
	// TLS is nil without a certificate.
	TLS         *tls.Config
	TLSRequired bool
}

func accessFlags(flags *pflag.FlagSet) {
	flags.String("admin-user", "", "`name` of the admin to create, with DELTAD_ADMIN_PASSWORD, unless it exists (default admin)")
	flags.String("admin-password-file", "", "`file` that holds the password of that admin")
	flags.String("tls-cert", "", "PEM `file` of the server's certificate, followed by its chain")
	flags.String("tls-key", "", "PEM `file` of the certificate's private key")
	flags.Bool("tls-required", false, "refuse logins without TLS")
}

func readAccess(k *koanf.Koanf) (a Access, _ error) {
	var adminErr, tlsErr error
	a.AdminUser, a.AdminPassword, adminErr = readAdmin(k)
	a.TLS, a.TLSRequired, tlsErr = readTLS(k)
	return a, errors.Join(adminErr, tlsErr)
}

func readAdmin(k *koanf.Koanf) (user, password string, _ error) {
	user = k.String("admin-user")
	password, isText := k.Get(passwordKey).(string)
	if !isText && k.Get(passwordKey) != nil { // YAML would turn 0123 into 83
		return "", "", errors.New("invalid admin-password: use text, in quotes")
	}
	if variable := os.Getenv(envPrefix + "ADMIN_PASSWORD"); variable != "" {
		password = variable
	}
	if path := k.String("admin-password-file"); path != "" {
		if password != "" {
			return "", "", errors.New("invalid admin-password-file: give either it or admin-password")
		}
		content, err := readSecret("admin-password-file", path)
		if err != nil {
			return "", "", err
		}
		if password = strings.TrimRight(string(content), "\r\n"); password == "" {
			return "", "", errors.New("invalid admin-password-file: the file is empty; put the password in it")
		}
	}
	switch {
	case password != "":
		return cmp.Or(user, "admin"), password, nil
	case user != "":
		return "", "", fmt.Errorf("invalid admin-user %q: it needs DELTAD_ADMIN_PASSWORD, admin-password-file, or admin-password in the configuration file", user)
	}
	return "", "", nil
}

func readTLS(k *koanf.Koanf) (_ *tls.Config, required bool, _ error) {
	required, err := strconv.ParseBool(cmp.Or(k.String("tls-required"), "false"))
	certPath, keyPath := k.String("tls-cert"), k.String("tls-key")
	switch {
	case err != nil:
		return nil, false, fmt.Errorf("invalid tls-required %q: use true or false", k.String("tls-required"))
	case (certPath == "") != (keyPath == ""):
		return nil, false, errors.New("invalid tls-cert and tls-key: give both or neither")
	case certPath == "" && required:
		return nil, false, errors.New("invalid tls-required: it needs tls-cert and tls-key")
	case certPath == "":
		return nil, false, nil
	}
	cert, certErr := readSecret("tls-cert", certPath)
	key, keyErr := readSecret("tls-key", keyPath)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, false, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, false, fmt.Errorf("invalid tls-cert or tls-key: use PEM files of a certificate and its unencrypted key (%w)", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, required, nil
}

// IsLoopback reports whether only this machine can reach an address of the form HOST:PORT.
func IsLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
