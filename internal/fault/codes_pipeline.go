package fault

// Codes of the pipeline: transactions, the buffer and snapshots.
var (
	UnknownColumn = define(3501, Entry{
		Title:   "column missing from redo",
		Seen:    "The redo of a committed change lacks the value of one of the table's columns.",
		Why:     "Readers would mistake the unknown value for NULL.",
		Confirm: "`SELECT log_group_type FROM all_log_groups WHERE owner = :owner AND table_name = :name` must list `ALL COLUMN LOGGING`. If it does, the column has a type that LogMiner does not give.",
		Remedy:  "Run `ALTER TABLE … ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS` for later changes; for this one set `tables.partial_rows: true` or exclude the column, then run `redobridge reload` and `redobridge restart`.",
	})
	LOBTooLarge = define(3502, Entry{
		Title:   "LOB too large",
		Seen:    "A LOB value is larger than the limit for one value.",
		Why:     "A value is put together in memory, and cutting it short would publish a wrong row.",
		Confirm: "Run `SELECT MAX(DBMS_LOB.GETLENGTH(the_column)) FROM the_table`.",
		Remedy:  "Raise the LOB size limit, skip LOBs or exclude the column, then run `redobridge reload` and `redobridge restart`.",
	})
	Undecidable = define(3503, Entry{
		Title:   "redo does not decide the outcome",
		Seen:    "The pipeline cannot tell which change an undo row or a piece of a LOB belongs to. Or it would have to query the database for a row's final state, and the source is a recording.",
		Why:     "A guess could publish work that was rolled back, or drop work that was not.",
		Confirm: "`SELECT scn, operation, rollback, row_id FROM v$logmnr_contents WHERE xid = HEXTORAW(:id)` in a mining session over the transaction.",
		Remedy:  "Drop the transaction with `redobridge ignore add`, which by default brings new snapshots of its tables.",
	})
	RowUnreadable = define(3504, Entry{
		Title: "row cannot be read as of its commit",
		Seen: "The redo does not show a row's state at the end of a transaction, and a flashback query as of the commit's SCN is no longer possible. " +
			"That includes a NULL that may stand for the default of an added column, and a [LOB](events.md#lobs) whose newest value cannot safely take its place.",
		Why:     "A guess could publish a wrong value or work that was rolled back, or drop work that was not.",
		Confirm: "`SELECT COUNT(*) FROM the_table AS OF SCN :commit_scn` fails once the undo is overwritten, or after DDL on the table.",
		Remedy:  "Read the table again with `redobridge snapshot`, which takes the place of its changes. Keep `UNDO_RETENTION` above the longest lag.",
	})
	FormatLacks = define(3510, Entry{
		Title:   "the format cannot hold a change",
		Seen:    "A value is out of the range of its type in the format `debezium`, or a table with no key has an update or a delete in the format `flat`. Or no snapshot can be taken, and DDL has changed how the format `debezium` writes a key.",
		Why:     "Readers would get another value than Oracle has, or could not tell which row is meant.",
		Confirm: "The message names the table, the column and a setting that serves. [Other formats](other-formats.md) lists the limits.",
		Remedy:  "Change that setting once readers are ready for it, or exclude the column. Or drop the transaction with `redobridge ignore add`. Then run `redobridge reload` and `redobridge restart`.",
	})
	BufferExhausted = define(4001, Entry{
		Title:   "buffer exhausted",
		Seen:    "Open transactions need more than `buffer.memory` and `buffer.spill` allow, or a spill write failed. The message lists the ten largest.",
		Why:     "A transaction is published whole or not at all, so the pipeline must hold all of it until it commits. Nothing is lost: the changes are still in the redo.",
		Confirm: "`redobridge transactions`, `df` on `buffer.spill_dir`, and `SELECT RAWTOHEX(xid), start_scn, used_urec FROM gv$transaction ORDER BY used_urec DESC`.",
		Remedy:  "Raise `buffer.spill` or `buffer.memory` or free the disk, then run `redobridge reload` and `redobridge restart`; or drop a transaction with `redobridge ignore add`.",
	})
	JournalDamaged = define(4002, Entry{
		Title:   "journal chunk missing or damaged",
		Seen:    "A long-running transaction was copied to the journal topic, and a part of that copy is missing or damaged.",
		Why:     "Mining resumes after that transaction's start and relies on the copy, so only part of the transaction could be published.",
		Confirm: "`redobridge checkpoint show` lists the journaled transactions; `pulsar-admin topics stats-internal` on the journal topic shows what is left.",
		Remedy:  "Drop the transaction with `redobridge ignore add`, which by default brings new snapshots of its tables; or start cold with `redobridge checkpoint reset`.",
	})
	SpillDamaged = define(4003, Entry{
		Title:   "spill file damaged",
		Seen:    "A block of a spill file could not be read, or its checksum is wrong.",
		Why:     "The transaction in it cannot be trusted. Nothing is lost: spill files only copy the redo.",
		Confirm: "Look for I/O errors on the volume of `buffer.spill_dir`, with `dmesg`.",
		Remedy:  "Check the disk, then run `redobridge restart` to mine the transaction again.",
	})
	TransactionTooOld = define(4004, Entry{
		Title:   "transaction too old",
		Seen:    "A transaction has been open for longer than `transactions.max_age`.",
		Why:     "`transactions.max_age_action` is `fail`, which tells the pipeline to stop.",
		Confirm: "Run `SELECT RAWTOHEX(t.xid), t.start_date, s.username, s.sid FROM gv$transaction t JOIN gv$session s ON s.saddr = t.ses_addr AND s.inst_id = t.inst_id`.",
		Remedy:  "Raise `transactions.max_age`, then run `redobridge reload` and `redobridge restart`; or drop the transaction with `redobridge ignore add`.",
	})
	OrphanCommitted = define(4005, Entry{
		Title:   "released transaction committed",
		Seen:    "The pipeline dropped an open transaction from its buffer because the database no longer listed it. A COMMIT for that transaction has now arrived.",
		Why:     "The pipeline no longer has the transaction's changes, so it cannot publish them.",
		Confirm: "`redobridge ignore list` shows when it was released.",
		Remedy:  "Accept the loss with `redobridge ignore add`, which by default brings new snapshots of the tables.",
	})
	RowsRemoved = define(6501, Entry{
		Title:   "DDL removed rows",
		Seen:    "A truncate, a drop or partition DDL changed a table's rows without DML, and the settings say to stop at that. Or the source is a recording, and DDL changed rows in a way that only a query could tell.",
		Why:     "Readers that keep a copy of the table get no deletes for those rows.",
		Confirm: "Run `SELECT last_ddl_time FROM all_objects WHERE owner = :owner AND object_name = :name`.",
		Remedy:  "Bring the readers' copies in line, then pass the statement with `redobridge ignore add`. To pass every such statement, set `tables.on_rows_removed: announce`.",
	})
	SnapshotSeam = define(6502, Entry{
		Title:   "commit cannot be placed in a snapshot",
		Seen:    "During a snapshot, a commit appeared in the redo hundreds of chunks later than expected, or it changed a row whose position in the snapshot is unknown.",
		Why:     "The pipeline cannot tell whether the snapshot rows that it has published already include the change.",
		Confirm: "`redobridge checkpoint show` gives the snapshot's progress.",
		Remedy:  "Start the table's snapshot over with `redobridge snapshot`.",
	})
	TopicClash = define(6503, Entry{
		Title:   "two uses of one topic",
		Seen:    "With the template in `publish.topic`, a table gets the same topic as another table, or one of the pipeline's own topics.",
		Why:     "Readers of that topic would get unrelated keys and records mixed together.",
		Confirm: "Fill in the template for the names in the message.",
		Remedy:  "Put `{schema}` and `{table}` in the template, and `{database}` for several PDBs, then run `redobridge reload` and `redobridge restart`.",
	})
)
