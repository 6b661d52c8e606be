// Package payload carries the []byte parts of a value beside its JSON, as the protocol's Payload has them.
//
// encoding/json still writes and reads the whole value, so all of its rules hold. It only sees a short
// placeholder in the place of each []byte. What cannot safely be given a placeholder stays base64.
package payload

import (
	"crypto/rand"
	"encoding/base64"
	"strings"
)

// Both sizes are multiples of 3, so that each part of a placeholder has base64 characters of its own.
const (
	secretBytes = 15
	indexBytes  = 3
)

// A secret begins each placeholder of one value. It is drawn after the value was made, so no data holds it.
type secret []byte

func newSecret() secret {
	drawn := make(secret, secretBytes)
	rand.Read(drawn)
	return drawn
}

func (s secret) placeholder(index int) []byte {
	return append(s[:secretBytes:secretBytes], byte(index>>16), byte(index>>8), byte(index))
}

// indexOf reads the base64 of a placeholder, and says whether text is one.
func (s secret) indexOf(text string) (index int, ok bool) {
	var raw [secretBytes + indexBytes]byte
	if len(text) != base64.StdEncoding.EncodedLen(len(raw)) || strings.HasSuffix(text, "=") {
		return 0, false
	}
	if _, err := base64.StdEncoding.Decode(raw[:], []byte(text)); err != nil || string(raw[:secretBytes]) != string(s) {
		return 0, false
	}
	return int(raw[secretBytes])<<16 | int(raw[secretBytes+1])<<8 | int(raw[secretBytes+2]), true
}
