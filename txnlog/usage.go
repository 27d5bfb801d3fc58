package txnlog

import "os"

// Usage implements [Meter].
func (osFS) Usage(dir string) (Usage, error) {
	free, err := freeSpace(dir)
	if err != nil {
		return Usage{}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Usage{}, err
	}
	usage := Usage{Free: free, Files: make(map[string]int64, len(entries))}
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil { // the file may have been removed since the listing
			usage.Files[entry.Name()] = allocatedSize(info)
		}
	}
	return usage, nil
}
