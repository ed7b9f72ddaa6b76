package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/redobridge/redobridge/internal/fault"
)

const (
	authorityName = "ca"
	year          = 365 * 24 * time.Hour
	authorityLife = 10 * year
	nodeLife      = 2 * year
	// backdating lets a host whose clock is behind accept a new certificate.
	backdating = time.Hour
)

// Node is the subject of a certificate.
type Node struct {
	ID string
	// Hosts are the names and IP addresses at which it is reached.
	Hosts []string
}

// In returns the files that Generate writes in dir for a node.
func In(dir, id string) Files {
	return Files{CA: filepath.Join(dir, authorityName+".pem"), Cert: filepath.Join(dir, id+".pem"), Key: filepath.Join(dir, id+"-key.pem")}
}

// Generate writes <id>.pem and <id>-key.pem for each node, replacing earlier ones.
// It signs them with ca.pem and ca-key.pem in dir, which it makes if there are none.
func Generate(dir, pipeline string, nodes []Node) error {
	if err := generate(dir, pipeline, nodes); err != nil {
		return fault.BadCertificate.Errorf("cannot make certificates in %s: %w", dir, err)
	}
	return nil
}

func generate(dir, pipeline string, nodes []Node) error {
	for _, node := range nodes {
		if id := strings.ToLower(node.ID); id == authorityName || strings.HasSuffix(id, "-key") || id != filepath.Base(id) {
			return fmt.Errorf("the files of a node named %q would clash with others", node.ID)
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ca, err := authority(In(dir, authorityName), pipeline)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		template := newTemplate(pipeline, node.ID, nodeLife)
		template.KeyUsage = x509.KeyUsageDigitalSignature
		template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
		for _, host := range node.Hosts {
			if ip := net.ParseIP(host); ip != nil {
				template.IPAddresses = append(template.IPAddresses, ip)
			} else {
				template.DNSNames = append(template.DNSNames, host)
			}
		}
		if err := issue(In(dir, node.ID), template, &ca); err != nil {
			return err
		}
	}
	return nil
}

// authority never replaces a CA, even one whose key or certificate has been taken elsewhere.
func authority(files Files, pipeline string) (tls.Certificate, error) {
	if absent(files.Cert) && absent(files.Key) {
		template := newTemplate(pipeline, "redobridge CA", authorityLife)
		template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
		if err := issue(files, template, nil); err != nil {
			return tls.Certificate{}, err
		}
	}
	return tls.LoadX509KeyPair(files.Cert, files.Key)
}

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func newTemplate(pipeline, name string, life time.Duration) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{pipeline}, CommonName: name},
		NotBefore: now.Add(-backdating), NotAfter: now.Add(life), BasicConstraintsValid: true,
	}
}

// issue writes a new key and its certificate, which is self-signed if there is no signer.
func issue(files Files, template *x509.Certificate, signer *tls.Certificate) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return err
	}
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := writePEM(files.Key, "PRIVATE KEY", secret, 0o600); err != nil {
		return err
	}
	return writePEM(files.Cert, "CERTIFICATE", cert, 0o644)
}

func writePEM(path, kind string, der []byte, mode os.FileMode) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := os.WriteFile(draft, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), mode); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
