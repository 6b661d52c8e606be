package tenon

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// The folders that can hold a socket: short enough, and with nothing that means more in a gRPC target.
var socketFolder = regexp.MustCompile(`^[\w./-]{1,85}$`)

// ConnectOptions say which broker to reach, and as whom. The zero value is the operator of the home folder.
type ConnectOptions struct {
	// Address is a gRPC target, or "tls://HOST:PORT". By default TENON_ADDRESS, else the operator's
	// socket of the home folder.
	Address string
	// Token is TENON_TOKEN by default. The operator's socket needs none.
	Token string
	// As lowers the operator to "client:<As>".
	As string
	// TLS is for a "tls://" address.
	TLS TLSFiles
}

// A Client uses a broker from outside.
type Client struct {
	Services
}

// Connect makes a client. It dials when it is first used, and again whenever the connection was lost.
func Connect(options ConnectOptions) (client *Client, err error) {
	options.Token = cmp.Or(options.Token, os.Getenv("TENON_TOKEN"))
	options.Address = cmp.Or(options.Address, os.Getenv("TENON_ADDRESS"))
	if options.Address == "" {
		if options.Address, err = operatorAddress(); err != nil {
			return nil, err
		}
	}
	conn, err := dial(options)
	if err != nil {
		return nil, err
	}
	return &Client{Services{channel: channel{conn: conn}}}, nil
}

// Close cancels whatever is open.
func (c *Client) Close() error {
	return c.channel.conn.grpc.Close()
}

func operatorAddress() (string, error) {
	home, err := homeFolder()
	if err != nil {
		return "", Errorf(FailedPrecondition, "Cannot find the home folder: %w", err)
	}
	folder := filepath.Join(home, "run")
	if !socketFolder.MatchString(folder) {
		digest := sha256.Sum256([]byte(home))
		folder = fmt.Sprintf("/tmp/tenon-%d-%x", os.Getuid(), digest[:8])
		// Anyone can make a folder in /tmp first, and would then be sent the operator's secrets.
		if info, err := os.Lstat(folder); err == nil && !isOwnFolder(info) {
			message := folder + " belongs to someone else, so it cannot hold the sockets"
			return "", &Error{Code: PermissionDenied, Reason: ReasonSocketDirNotOwned, Message: message}
		}
	}
	return "unix://" + filepath.Join(folder, "operator.sock"), nil
}

func homeFolder() (string, error) {
	if home := os.Getenv("TENON_HOME"); home != "" {
		return filepath.Abs(home)
	}
	user, err := os.UserHomeDir()
	return filepath.Join(user, ".tenon"), err
}

func isOwnFolder(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.IsDir() && int(stat.Uid) == os.Getuid()
}
