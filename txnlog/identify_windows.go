package txnlog

import (
	"io/fs"
	"syscall"
)

// Identify omits the creation time, because a rename can change it: NTFS gives a file the creation time of
// the previous file of the same name. The file index is enough, since on NTFS it includes a reuse counter.
func (osFS) Identify(path string) (FileID, error) {
	info, err := fileInformation(path)
	if err != nil {
		return FileID{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return FileID{Inode: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}, nil
}

// fileInformation opens the file with every sharing mode, so that others can rename or remove it meanwhile.
func fileInformation(path string) (info syscall.ByHandleFileInformation, err error) {
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return info, err
	}
	const share = syscall.FILE_SHARE_READ | syscall.FILE_SHARE_WRITE | syscall.FILE_SHARE_DELETE
	handle, err := syscall.CreateFile(name, 0, share, nil, syscall.OPEN_EXISTING, syscall.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return info, err
	}
	err = syscall.GetFileInformationByHandle(handle, &info)
	_ = syscall.CloseHandle(handle) // nothing was written
	return info, err
}
