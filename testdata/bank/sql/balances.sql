-- The table that post.sql fills.
CREATE TABLE IF NOT EXISTS balances (name TEXT PRIMARY KEY, cents INTEGER);
