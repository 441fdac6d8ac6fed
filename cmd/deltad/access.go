package main

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"deltad/config"
	"deltad/exec"
)

// admit creates the configured admin, and decides whether the server may listen where it was told to.
func admit(ctx context.Context, db *exec.Database, settings config.Config, log *zap.Logger) error {
	access := settings.Access
	if access.AdminUser != "" {
		created, err := db.EnsureAdmin(ctx, access.AdminUser, access.AdminPassword)
		switch {
		case err != nil:
			return fmt.Errorf("cannot create admin-user: %w", err)
		case created:
			log.Info("created the admin", zap.String("user", access.AdminUser))
		default:
			log.Info("admin-user exists already, and keeps its password", zap.String("user", access.AdminUser))
		}
	}
	if config.IsLoopback(settings.Listen) {
		return nil
	}
	hasUsers, err := db.HasUsers(ctx)
	switch {
	case err != nil:
		return err
	case !hasUsers:
		return fmt.Errorf("invalid listen %q: the warehouse has no users and trusts every login, so only a loopback address is allowed: "+
			"127.0.0.1, [::1] or localhost. Set DELTAD_ADMIN_PASSWORD to create the first admin", settings.Listen)
	case access.TLS == nil:
		log.Warn("listening beyond loopback without TLS, so statements and results can be read on the network: set tls-cert and tls-key")
	}
	return nil
}
