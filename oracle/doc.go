// Package oracle has two sources of redo for a bridge.Pipeline: [NewMiner] reads a live database through LogMiner,
// and [NewRecording] reads a file.
package oracle

// The miner's work is in layers:
//
//	session, pool, trouble, sql*    sessions, ORA codes, and every statement that is sent
//	database, container             what is mined
//	logs, window, cursor            which logs make a window, and which of its rows are new
//	logminer, tail, parallel        redo from an SCN on, each row once, through failed queries
//	locate                          where mining must begin
//	stream, orphans                 the loop of Mine, which hands rows to internal/decode
//	history, layout, ddl*, owner    layouts by SCN, and the table that a row belongs to
//	catalog, lookahead              the present layouts, and the DDL between the stream and the present
//	start, survey                   the first tables, and those that come later
//	snapshot, chunk, order, rows    reading tables between windows
