package config

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/knadh/koanf/v2"
	"github.com/spf13/pflag"
)

// Monitoring is how an operator sees what the server does.
type Monitoring struct {
	// HTTP is the address of the probes, the metrics and the console, or empty.
	HTTP string
	// SlowStatement is the duration from which statements are logged, or zero.
	SlowStatement time.Duration
}

func monitoringFlags(flags *pflag.FlagSet) {
	flags.String("http", "", "`address` of the console, /healthz, /readyz and /metrics, loopback until there are users (default none)")
	flags.String("slow-statement", "0", "`duration` from which statements are logged, such as 500ms; 0 for none")
}

func readMonitoring(k *koanf.Koanf) (m Monitoring, problems error) {
	m.HTTP = k.String("http")
	_, port, _ := net.SplitHostPort(m.HTTP)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && m.HTTP != "" {
		problems = fmt.Errorf("invalid http %q: use HOST:PORT, such as 127.0.0.1:8080", m.HTTP)
	}
	var err error
	if m.SlowStatement, err = time.ParseDuration(k.String("slow-statement")); err != nil || m.SlowStatement < 0 {
		problems = errors.Join(problems, fmt.Errorf("invalid slow-statement %q: use a duration such as 500ms or 10s, or 0 for none", k.String("slow-statement")))
	}
	return m, problems
}
