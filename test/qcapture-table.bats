# qcapture table, beside an application that is sqlite3(1).
# shellcheck disable=SC2016
load helper
load capture
load sql

setup() {
	common_setup
	needs libxml2
	sql 'CREATE TABLE orders (id INTEGER PRIMARY KEY, state TEXT, cents); CREATE TABLE other (n);
	     INSERT INTO orders VALUES (1, "before", 0)'
}

attach() {
	qcapture table --db bank.db orders --to ORDERS --create
}

@test "committed changes are emitted once and in order, and those rolled back never" {
	attach
	sql 'BEGIN; INSERT INTO orders VALUES (2, "new", 150); INSERT INTO other VALUES (1);
	     SAVEPOINT s; DELETE FROM orders; ROLLBACK TO s;
	     UPDATE orders SET state = "paid" WHERE id = 2; COMMIT;
	     BEGIN; INSERT INTO orders VALUES (3, "dreamt", 1); ROLLBACK;
	     DELETE FROM orders WHERE id = 1'
	assert_rows 'INSERT INTO orders VALUES (40, "", 0); SELECT last_insert_rowid(), changes()' '40|1'
	attach
	qcapture table --db bank.db
	assert_equal "$(events ORDERS '.point, .table, .old.state, .new.state')" \
		'TABLE_INSERT orders null new|TABLE_UPDATE orders new paid|TABLE_DELETE orders before null|TABLE_INSERT orders null '
	assert_counts bank.db.orders '4 4 0 0'
	assert_rows 'SELECT count(*) FROM qdeck_changes' 0
}

@test "a change comes before those that the application's own triggers make of it" {
	attach
	sql 'CREATE TRIGGER stamp AFTER INSERT ON ORDERS BEGIN
	     UPDATE orders SET state = "stamped" WHERE id = NEW.id; SELECT RAISE(IGNORE); END'
	attach
	version=$(sql 'PRAGMA schema_version')
	sql 'INSERT INTO orders VALUES (2, "new", 0)'
	attach
	assert_equal "$(events ORDERS '.point, .new.state')" 'TABLE_INSERT new|TABLE_UPDATE stamped'
	assert_rows 'PRAGMA schema_version' "$version"
}

@test "a table has one binding in whatever case it is named, and shares it with no other table" {
	sql 'CREATE TABLE счета (n); CREATE TABLE долги (n)'
	attach
	qcapture table --db bank.db ORDERS счета долги --to ORDERS
	sql 'DELETE FROM orders; INSERT INTO счета VALUES (1); INSERT INTO долги VALUES (1)'
	qcapture table --db bank.db
	assert_equal "$(events ORDERS .table)" 'orders|счета|долги'
	run -65 install_binding BANK.DB.ORDERS "$(capture 'capture-point="TABLE_INSERT" current-context="orders"')"
	assert_output --partial 'differs only in case from the binding bank.db.orders'
}

@test "values and names of every kind arrive exactly, from a UTF-16 database too" {
	table="it's \"<odd>\" [1]*"
	for encoding in UTF-8 UTF-16; do
		DB=$encoding.db sql "PRAGMA encoding = '$encoding'; CREATE TABLE \`$table\`
			(\`a\"b\` PRIMARY KEY, r, t, b, n, i, g AS (r * 2)) WITHOUT ROWID"
		qcapture table --db $encoding.db "$table" --to ODD --create
		DB=$encoding.db sql "INSERT INTO \`$table\` VALUES
			(-9223372036854775808, 0.1 + 0.2, 'é' || char(10), x'00ff', NULL, -9e999)"
		qcapture table --db $encoding.db
		run -0 qget ODD
		assert_output --partial '"new":{"a\"b":-9223372036854775808,"r":0.30000000000000004,"t":"é\n","b":"AP8=","n":null,"i":"-Infinity","g":0.6000000000000001}}'
	done
}

@test "a binding filters changes and chooses columns" {
	install_binding PAID "$(capture 'capture-point="TABLE_UPDATE" current-context="ORD*"' \
		'<filter column="state" value="paid"/><filter source="OLD" column="state" operator="NE" value="paid"/>
		<filter column="cents" operator="GE" value="100"/>
		<capture-data><data-item name="id"/><data-item name="was" source="OLD" column="*"/></capture-data>')" \
		format=XML
	qcapture table --db bank.db
	sql 'INSERT INTO orders VALUES (2, "a<b", 99), (3, NULL, 1000); UPDATE orders SET state = "paid";
	     UPDATE orders SET cents = 500'
	qcapture table --db bank.db
	assert_equal "$(qget PAID)" "<PAID><id>3</id><was>$(printf '<column><name>%s</column>' \
		'id</name><value>3</value>' 'state</name>' 'cents</name><value>1000</value>')</was></PAID>"
	install_binding PAID "$(capture 'capture-point="TABLE_UPDATE" current-context="orders"' \
		'<filter column="sate" value=""/>')"
	run -66 qcapture table --db bank.db
	assert_output --partial 'binding PAID: orders has no column sate; did you mean state?'
}

@test "a follower keeps up with new columns, a full queue and a disabled binding" {
	attach
	qadmin -c 'ALTER QLOCAL(ORDERS) MAXDEPTH(2)'
	sql 'INSERT INTO orders VALUES (2, "", 0), (3, "", 0), (4, "", 0)'
	run -75 qcapture table --db bank.db
	assert_output --regexp 'ORDERS is full.*the other changes wait in bank.db'
	background qcapture table --db bank.db --follow
	assert_equal "$(qget -n 3 -w 30 ORDERS | jq .new.id | paste -s)" $'2\t3\t4'
	sql 'ALTER TABLE orders ADD COLUMN note'
	wait_until rows_are 'SELECT count(*) FROM sqlite_master WHERE sql LIKE "%NEW.""note%"' 2
	sql 'UPDATE orders SET note = "seen" WHERE id = 2'
	assert_equal "$(qget -n 1 -w 30 ORDERS | jq -r .new.note)" seen
	qcapture disable bank.db.orders
	wait_until rows_are 'SELECT count(*) FROM sqlite_master WHERE type = "trigger"' 0
	kill $!
	assert_exit 0 $!
	assert_counts bank.db.orders '4 4 0 0'
	assert_depth "$DEAD" 0
}

@test "changes wait for a binding that is not installed, and --detach leaves the tables as they were" {
	attach
	sql 'DELETE FROM orders'
	qctl -m OTHER init
	run -1 qcapture -m OTHER table --db bank.db
	assert_output --partial 'changes wait in bank.db for the binding bank.db.orders, which is not installed'
	ln -s bank.db alias.db
	run -1 qcapture table --db alias.db
	sql 'INSERT INTO orders VALUES (2, "", 0)'
	qcapture table --db bank.db --detach
	assert_equal "$(events ORDERS '.old.id, .new.id')" '1 null|null 2'
	assert_rows 'SELECT name FROM sqlite_master ORDER BY 1' 'orders other qdeck_identity qdeck_units'
}

@test "a slip names no new database, table, queue or binding" {
	attach
	run -66 qcapture table --db bnak.db
	assert [ ! -e bnak.db ]
	run -66 qcapture table --db bank.db ordres --to ORDERS
	assert_output --partial 'bank.db has no ordinary table ordres; did you mean orders?'
	run -66 qcapture table --db bank.db other --to ORDRES
	run ! qcapture table --db bank.db orders --to-topic orders
	assert_output --partial 'is installed and says otherwise; discard it first'
	assert_equal "$(qcapture list --json | jq -r .name)" bank.db.orders
}
