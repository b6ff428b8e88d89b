-- Harbour Bank's books.  Each entry moves cents from one account to another, so they add up to 0.
PRAGMA journal_mode = WAL;

CREATE TABLE accounts (
	name TEXT PRIMARY KEY,
	cents INTEGER DEFAULT 0 CONSTRAINT 'not enough money' CHECK (cents >= 0 OR name = 'VAULT')
);
CREATE TABLE entries (key TEXT PRIMARY KEY, payer TEXT, payee TEXT, cents INTEGER);

CREATE TRIGGER post AFTER INSERT ON entries BEGIN
	SELECT RAISE(ABORT, 'no such account')
		WHERE (SELECT count(*) FROM accounts WHERE name IN (new.payer, new.payee)) < 2;
	UPDATE accounts SET cents = cents - new.cents WHERE name = new.payer;
	UPDATE accounts SET cents = cents + new.cents WHERE name = new.payee;
END;

-- SUSPENSE holds a payment between its debit and its credit.
INSERT INTO accounts (name)
VALUES ('VAULT'), ('SUSPENSE'), ('MILL'), ('DAIRY'), ('ORCHARD'), ('UPLAND');

-- What the fraud service has learnt.
CREATE TABLE habits (payer TEXT, payee TEXT, cents INTEGER, PRIMARY KEY (payer, payee));
