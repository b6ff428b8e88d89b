-- Two tables for bin/reconcile, with WRONG in any row that does not add up.
ATTACH 'view.db' AS projected;
ATTACH 'rebuilt.db' AS rebuilt;
ATTACH 'upland.db' AS upland;
.mode column

WITH books AS (
	SELECT name, cents AS ledger, 0 AS projected, 0 AS rebuilt FROM accounts
	UNION ALL SELECT name, 0, cents, 0 FROM projected.balances
	UNION ALL SELECT name, 0, 0, cents FROM rebuilt.balances
)
SELECT name AS account, sum(ledger) AS ledger, sum(projected) AS projected, sum(rebuilt) AS rebuilt,
	iif(sum(ledger) = sum(projected) AND sum(ledger) = sum(rebuilt), 'ok', 'WRONG') AS proof
FROM books GROUP BY name;
.print

-- What was paid is taken from the fraud service, which has then missed nothing either.
WITH sums AS (SELECT
	(SELECT ifnull(sum(cents), 0) FROM habits) AS paid,
	(SELECT cents FROM accounts WHERE name = 'UPLAND') AS sent,
	(SELECT ifnull(sum(cents), 0) FROM upland.balances WHERE name = 'UPLAND') AS received
)
SELECT :accepted AS accepted, paid, :in_review AS in_review, :returned AS returned, sent, received,
	iif(:accepted = paid + :in_review + :returned AND sent = received, 'ok', 'WRONG') AS proof
FROM sums;
