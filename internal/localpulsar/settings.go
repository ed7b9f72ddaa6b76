package localpulsar

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/redobridge/redobridge/internal/scratch"
)

var brokerDefaults = map[string]string{
	"clusterName":                       "standalone",
	"bindAddress":                       "127.0.0.1",
	"advertisedAddress":                 "127.0.0.1",
	"managedLedgerDefaultEnsembleSize":  "1",
	"managedLedgerDefaultWriteQuorum":   "1",
	"managedLedgerDefaultAckQuorum":     "1",
	"managedLedgerCacheSizeMB":          "64",
	"transactionCoordinatorEnabled":     "true",
	"systemTopicEnabled":                "true",
	"brokerDeleteInactiveTopicsEnabled": "false",
	"forceDeleteNamespaceAllowed":       "true",
	"defaultNumberOfNamespaceBundles":   "1",
	"loadBalancerSheddingEnabled":       "false",
}

var bookieDefaults = map[string]string{
	"allowLoopback":                     "true",
	"allowEphemeralPorts":               "true", // without it, the bookie ignores its given port
	"ledgerStorageClass":                "org.apache.bookkeeper.bookie.storage.ldb.DbLedgerStorage",
	"dbStorage_writeCacheMaxSizeMb":     "128",
	"dbStorage_readAheadCacheMaxSizeMb": "32",
	"dbStorage_rocksDB_blockCacheSize":  "33554432",
	"nettyMaxFrameSizeBytes":            "5253120", // room for the largest message that the broker accepts
	"diskUsageThreshold":                "0.999",
	"diskUsageWarnThreshold":            "0.999",
	"journalMaxBackups":                 "0",
	"journalMaxSizeMB":                  "256",
	"journalMaxGroupWaitMSec":           "1",
	"journalSyncData":                   "false", // as Pulsar's own standalone: survives SIGKILL, not a power cut
}

// placeBroker chooses a broker's ports, and returns them as settings too.
func placeBroker(token string) (Endpoint, map[string]string, error) {
	service, serviceErr := scratch.Port()
	web, webErr := scratch.Port()
	return Endpoint{URL: "pulsar://" + service.String(), AdminURL: "http://" + web.String(), Token: token},
		map[string]string{"brokerServicePort": fmt.Sprint(service.Port()), "webServicePort": fmt.Sprint(web.Port())},
		errors.Join(serviceErr, webErr)
}

// placeBookie returns the settings that give a bookie a port, on loopback alone.
func placeBookie() (map[string]string, error) {
	address, err := scratch.Port()
	if err != nil {
		return nil, err
	}
	all, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(i net.Interface) bool { return i.Flags&net.FlagLoopback != 0 })
	if i < 0 {
		return nil, errors.New("this machine has no loopback interface")
	}
	return map[string]string{"advertisedAddress": "127.0.0.1", "listeningInterface": all[i].Name, "bookiePort": fmt.Sprint(address.Port())}, nil
}
