package write

import (
	"crypto/sha256"
	"encoding/hex"

	"deltad/deltalog"
)

// The files that COPY INTO has loaded are recorded as txn actions, which commit with the rows, outlive checkpoints and
// need no table feature. Such an action cannot be removed, so each holds the round in which its file was loaded, and
// replacing the table starts a new round.
const loadsApp = "deltad.copyInto"

func loadApp(location string) string {
	sum := sha256.Sum256([]byte(location))
	return loadsApp + "." + hex.EncodeToString(sum[:16])
}

// HasLoaded reports whether COPY INTO has loaded a file.
func (t *Target) HasLoaded(location string) bool {
	round, _ := t.Snapshot.AppVersion(loadsApp)
	loadedIn, ok := t.Snapshot.AppVersion(loadApp(location))
	return ok && loadedIn == round
}

// RecordLoads returns the actions that record some files as loaded.
func (t *Target) RecordLoads(locations []string) (actions []deltalog.Action) {
	round, started := t.Snapshot.AppVersion(loadsApp)
	if !started {
		actions = append(actions, &deltalog.Txn{AppID: loadsApp})
	}
	for _, location := range locations {
		if !t.HasLoaded(location) {
			actions = append(actions, &deltalog.Txn{AppID: loadApp(location), Version: round})
		}
	}
	return actions
}

func (t *Target) forgetLoads() []deltalog.Action {
	if round, started := t.Snapshot.AppVersion(loadsApp); started {
		return []deltalog.Action{&deltalog.Txn{AppID: loadsApp, Version: round + 1}}
	}
	return nil
}
