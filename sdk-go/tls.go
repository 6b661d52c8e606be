package tenon

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"regexp"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

var hostAndPort = regexp.MustCompile(`^(\[[\da-fA-F:.]+\]|[\w.-]+):\d{1,5}$`)

// TLSFiles are the paths of PEM files, for a "tls://HOST:PORT" address.
type TLSFiles struct {
	// CA signed the daemon's certificate. By default TENON_TLS_CA, else the system's authorities.
	CA string
	// Cert is the client's certificate, for a daemon that asks for one. By default TENON_TLS_CERT.
	Cert string
	// Key is its private key. By default TENON_TLS_KEY.
	Key string
}

// targetOf gives the gRPC target of an address, and the credentials to dial it with.
func targetOf(address string, files TLSFiles) (string, credentials.TransportCredentials, error) {
	// The variables are for remote daemons, and must not keep a program from the local one.
	if !strings.HasPrefix(address, "unix:") {
		files.CA = cmp.Or(files.CA, os.Getenv("TENON_TLS_CA"))
		files.Cert = cmp.Or(files.Cert, os.Getenv("TENON_TLS_CERT"))
		files.Key = cmp.Or(files.Key, os.Getenv("TENON_TLS_KEY"))
	}
	endpoint, encrypted := strings.CutPrefix(address, "tls://")
	if !encrypted {
		if files != (TLSFiles{}) {
			return "", nil, invalidTLS("TLS files are set, but %s would not be encrypted: use tls://HOST:PORT", address)
		}
		return address, insecure.NewCredentials(), nil
	}
	if !hostAndPort.MatchString(endpoint) {
		return "", nil, &Error{Code: InvalidArgument, Reason: ReasonInvalidAddress, Message: address + " is not tls://HOST:PORT"}
	}
	config, err := files.config()
	if err != nil {
		return "", nil, err
	}
	return "dns:///" + endpoint, credentials.NewTLS(config), nil
}

func (f TLSFiles) config() (*tls.Config, error) {
	if (f.Cert == "") != (f.Key == "") {
		return nil, invalidTLS("A client certificate and its key go together (TENON_TLS_CERT and TENON_TLS_KEY)")
	}
	config := &tls.Config{}
	if f.CA != "" {
		pem, err := os.ReadFile(f.CA)
		if err != nil {
			return nil, invalidTLS("The TLS CA %s cannot be used: %v", f.CA, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, invalidTLS("The TLS CA %s cannot be used: it holds no PEM certificate", f.CA)
		}
	}
	if f.Cert != "" {
		pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
		if err != nil {
			return nil, invalidTLS("The TLS certificate %s and key %s cannot be used: %v", f.Cert, f.Key, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func invalidTLS(format string, values ...any) error {
	return &Error{Code: InvalidArgument, Reason: ReasonInvalidTLS, Message: fmt.Sprintf(format, values...)}
}
