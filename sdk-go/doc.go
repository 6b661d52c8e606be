// Package tenon writes plugins for the Tenon broker, and calls their tools.
//
// A plugin describes itself as a [Plugin] and passes that to [Serve]. A client starts from [Connect].
// Both reach memory, trust and tools through [Services]. Everything is safe for concurrent use, and
// every error from the broker is an [*Error].
package tenon
