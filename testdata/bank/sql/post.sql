-- For each transfer: move its cents from one balance to the other.
INSERT INTO balances
VALUES (:body ->> 'payer', -(:body ->> 'cents')), (:body ->> 'payee', :body ->> 'cents')
ON CONFLICT DO UPDATE SET cents = cents + excluded.cents;
