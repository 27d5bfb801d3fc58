package newdir

// Fill lets a test choose the file system and the files.
var Fill = fill
