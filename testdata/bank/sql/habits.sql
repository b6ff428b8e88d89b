-- For each transfer: remember who pays whom, and how much.
INSERT INTO habits VALUES (:body ->> 'payer', :body ->> 'payee', :body ->> 'cents')
ON CONFLICT DO UPDATE SET cents = cents + excluded.cents;
