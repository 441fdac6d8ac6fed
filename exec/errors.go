package exec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"deltad/catalog"
	"deltad/deltalog"
	"deltad/internal/sqlerr"
	"deltad/objectstore"
)

// codes gives the errors of the packages that know no SQL their SQLSTATE. The first match counts.
var codes = []struct {
	kind error
	code sqlerr.Code
}{
	{deltalog.ErrOutcomeUnknown, sqlerr.TransactionResolutionUnknown},
	{objectstore.ErrOutcomeUnknown, sqlerr.TransactionResolutionUnknown},
	{deltalog.ErrConflict, sqlerr.SerializationFailure},
	{deltalog.ErrNotATable, sqlerr.UndefinedTable},
	{deltalog.ErrCorrupt, sqlerr.DataCorrupted},
	{deltalog.ErrReplaced, sqlerr.DataCorrupted},
	{deltalog.ErrMissingFile, sqlerr.UndefinedFile},
	{deltalog.ErrUnsupported, sqlerr.FeatureNotSupported},
	{deltalog.ErrVersionNotFound, sqlerr.InvalidParameterValue},
	{deltalog.ErrInvalidProperty, sqlerr.InvalidParameterValue},
	{deltalog.ErrInvalidSchema, sqlerr.InvalidTableDefinition},
	{deltalog.ErrDuplicateColumn, sqlerr.DuplicateColumn},
	{deltalog.ErrUnknownColumn, sqlerr.UndefinedColumn},
	{deltalog.ErrAppendOnly, sqlerr.WrongObjectType},
	{catalog.ErrExists, sqlerr.DuplicateTable},
	{catalog.ErrNotFound, sqlerr.UndefinedObject},
	{catalog.ErrNotEmpty, sqlerr.DependentObjectsStillExist},
	{catalog.ErrNeeded, sqlerr.DependentObjectsStillExist},
	{catalog.ErrOwns, sqlerr.DependentObjectsStillExist},
	{catalog.ErrNoAdmin, sqlerr.ObjectNotInPrerequisiteState},
	{catalog.ErrHasClones, sqlerr.DependentObjectsStillExist},
	{catalog.ErrOverlap, sqlerr.InvalidParameterValue},
	{catalog.ErrInvalid, sqlerr.InvalidObjectDefinition},
	{catalog.ErrCorrupt, sqlerr.DataCorrupted},
	{catalog.ErrLost, sqlerr.DataCorrupted},
	{catalog.ErrNewerFormat, sqlerr.FeatureNotSupported},
	{objectstore.ErrUnsupported, sqlerr.FeatureNotSupported},
	{objectstore.ErrInvalidLocation, sqlerr.InvalidParameterValue},
	{objectstore.ErrCacheFull, sqlerr.DiskFull},
	{syscall.EDQUOT, sqlerr.DiskFull},
	{syscall.ENOSPC, sqlerr.DiskFull},
	{fs.ErrNotExist, sqlerr.UndefinedFile},
	{fs.ErrPermission, sqlerr.InsufficientPrivilege},
}

var duplicateCodes = map[catalog.Kind]sqlerr.Code{
	catalog.KindCatalog: sqlerr.DuplicateDatabase, catalog.KindSchema: sqlerr.DuplicateSchema, catalog.KindRole: sqlerr.DuplicateObject,
	catalog.KindToken: sqlerr.DuplicateObject, catalog.KindJob: sqlerr.UniqueViolation,
}

// classify returns an error as the client sees it.
func classify(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		return e
	}
	e := &sqlerr.Error{Code: sqlerr.IOError, Message: err.Error(), Cause: err}
	for _, c := range codes {
		if errors.Is(err, c.kind) {
			e.Code = c.code
			break
		}
	}
	refused, _ := errors.AsType[*catalog.Error](err)
	damaged, _ := errors.AsType[*deltalog.DamagedCommitError](err)
	switch {
	case e.Code == sqlerr.IOError && ctx.Err() != nil:
		return sqlerr.Canceled(ctx)
	case e.Code == sqlerr.DuplicateTable && refused != nil && duplicateCodes[refused.Object] != "":
		e.Code = duplicateCodes[refused.Object]
	case damaged != nil && damaged.Version > 0:
		e.Hint = fmt.Sprintf("CREATE TABLE new DEEP CLONE old VERSION AS OF %d saves the rows from before the damage.", damaged.Version-1)
	case errors.Is(err, deltalog.ErrReplaced):
		e.Hint = "DESCRIBE HISTORY shows both changes. ALTER TABLE ... APPLY REPLACED COMMIT keeps both, which can double the rows that both " +
			"changed. ALTER TABLE ... DISCARD REPLACED COMMIT keeps only the other writer's."

	case errors.Is(err, catalog.ErrNoAdmin):
		e.Hint = "The first user must be one: start the server with --admin-password-file, or CREATE USER name SUPERUSER PASSWORD 'text'."
	case errors.Is(err, catalog.ErrOwns) && refused != nil && refused.Object == catalog.KindJob:
		e.Hint = "Remove it with cron.unschedule, or give it away with cron.alter_job."
	case errors.Is(err, catalog.ErrOwns):
		e.Hint = "Drop that, or give it away with ALTER ... OWNER TO."
	case errors.Is(err, catalog.ErrNotEmpty):
		e.Hint = "Use DROP ... CASCADE to drop what it contains too."
	}
	return e
}

// withoutPosition is for an error in a text other than the one that the client has just sent.
func withoutPosition(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		e.Position = 0
	}
	return err
}
