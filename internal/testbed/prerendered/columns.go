package prerendered

// These are the columns that each connector selects from the redo, for timing its driver alone.
const (
	MinerColumns = `scn, xid, pxid, rs_id, TO_CHAR(timestamp, 'YYYY-MM-DD HH24:MI:SS'), seg_owner, table_name, row_id, username, info, sql_redo,
  CAST(src_con_id AS NUMBER(18)), CAST(operation_code AS NUMBER(18)), CAST(thread# AS NUMBER(18)), CAST(ssn AS NUMBER(18)),
  CAST(rollback AS NUMBER(18)), CAST(csf AS NUMBER(18)), CAST(status AS NUMBER(18)), CAST(data_obj# AS NUMBER(18)),
  CAST(session# AS NUMBER(18)), CAST(serial# AS NUMBER(18))`
	DebeziumColumns = `SCN, SQL_REDO, OPERATION_CODE, TIMESTAMP, XID, CSF, TABLE_NAME, SEG_OWNER, OPERATION, ROW_ID, ROLLBACK, STATUS,
  INFO, SSN, THREAD#, DATA_OBJ#, DATA_OBJV#, DATA_OBJD#, START_SCN, COMMIT_SCN, SEQUENCE#, RS_ID, USERNAME`
)
