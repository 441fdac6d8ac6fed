package cluster

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Remote says how to reach a Spark Connect server.
type Remote struct {
	address string
	tls     bool
	user    string
	headers []string // names and values in turn
}

// ParseRemote reads Spark's connection string: sc://host[:port][/;name=value...]. Its errors do not repeat the text,
// which may hold a token.
func ParseRemote(text string) (Remote, error) {
	server, parameters, _ := strings.Cut(text, "/;")
	u, err := url.Parse(strings.TrimSuffix(server, "/"))
	if err != nil || u.Scheme != "sc" || u.Hostname() == "" || u.User != nil || u.Path != "" || strings.ContainsAny(server, ";?#") {
		return Remote{}, errors.New("use sc://HOST:PORT, such as sc://spark.example.com:15002")
	}
	port := cmp.Or(u.Port(), "15002")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return Remote{}, errors.New("the port is out of range")
	}
	r, hasToken := Remote{address: net.JoinHostPort(u.Hostname(), port), user: "deltad"}, false
	for parameter := range strings.FieldsFuncSeq(parameters, func(c rune) bool { return c == ';' }) {
		name, value, ok := strings.Cut(parameter, "=")
		if value, err = url.PathUnescape(value); err != nil || !ok || name == "" {
			return Remote{}, errors.New("write each parameter as ;name=value, with %XX for punctuation in the value")
		}
		switch name {
		case "use_ssl":
			if r.tls, err = strconv.ParseBool(value); err != nil {
				return Remote{}, errors.New("use_ssl must be true or false")
			}
		case "token":
			r.headers, hasToken = append(r.headers, "authorization", "Bearer "+value), true
		case "user_id":
			r.user = value
		case "session_id", "user_agent", "grpc_max_message_size":
			return Remote{}, errors.New("the parameter " + name + " is not supported")
		default:
			r.headers = append(r.headers, name, value)
		}
	}
	r.tls = r.tls || hasToken
	return r, nil
}
