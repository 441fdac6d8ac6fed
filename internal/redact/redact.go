// Package redact hides what looks like a credential in text that users wrote, before it reaches a page or a log.
package redact

import "regexp"

// Hidden stands for a secret.
const Hidden = "********"

const secretWord = `(?:secret|passw(?:or)?d|passphrase|pwd|token|credential|signature|authorization|connection[._ -]?string|` +
	`(?:access|account|api|private|encryption|shared|master|sse)[._ -]?key|\b(?:sas|sig)\b)`

var (
	secretName = regexp.MustCompile(`(?i)` + secretWord + `|[._-](?:key|sas|pass)$`)
	// A name, then its value as SQL, JSON, a URL or a connection string has it. The text may have been cut in the value.
	assignment = regexp.MustCompile(`(?is)((?:` + secretWord + `[\w.-]*(?:["'\x60]?\s*[=:]|["']\s)|[._-](?:key|sas|pass)["']\s*[=:\s])\s*)` +
		`(?:'(?:[^'\\]|''|\\.)*'?|"(?:[^"\\]|\\.)*"?|[^\s&;,'")]+)`)
	urlPassword = regexp.MustCompile(`(://[^\s/:@'"]*:)[^\s@'"]+@`)
)

// Text hides the passwords of URLs, and the values that are given to names such as "password" and "account.key".
func Text(text string) string {
	return urlPassword.ReplaceAllString(assignment.ReplaceAllString(text, "${1}"+Hidden), "${1}"+Hidden+"@")
}

// Value is Text for the value of a property, which is hidden whole if its name calls for that.
func Value(name, value string) string {
	if secretName.MatchString(name) {
		return Hidden
	}
	return Text(value)
}
