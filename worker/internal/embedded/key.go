package embedded

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"time"

	"go.temporal.io/server/common/config"
)

// Whoever reaches the server can run programs as its owner. So every port wants
// mutual TLS, with one self-signed certificate for both ends and a key that only
// the owner can read.
const (
	certFile   = "cert.pem"
	keyFile    = "key.pem"
	serverName = "localhost"
)

func writeKey(dir string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "infersweep"},
		DNSNames:    []string{serverName},
		NotBefore:   time.Now().Add(-24 * time.Hour),
		NotAfter:    time.Now().AddDate(10, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, keyFile), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, certFile), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600)
}

func mutualTLS(dir string) config.RootTLS {
	cert, key := filepath.Join(dir, certFile), filepath.Join(dir, keyFile)
	client := config.ClientTLS{ServerName: serverName, RootCAFiles: []string{cert}}
	group := config.GroupTLS{
		Server: config.ServerTLS{CertFile: cert, KeyFile: key, ClientCAFiles: []string{cert}, RequireClientAuth: true},
		Client: client,
	}
	return config.RootTLS{Internode: group, Frontend: group, SystemWorker: config.WorkerTLS{CertFile: cert, KeyFile: key, Client: client}}
}

// ClientTLS returns the credentials for the server that runs in dir.
func ClientTLS(dir string) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(dir, certFile), filepath.Join(dir, keyFile))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots, ServerName: serverName, MinVersion: tls.VersionTLS13}, nil
}
