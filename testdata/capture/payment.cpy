       01  PAYMENT.
           05  PAYMENT-ID    PIC 9(6).
           05  PAYEE         PIC X(12).
           05  AMOUNT        PIC S9(7)V99 COMP-3.
           05  CURRENCY-CODE PIC X(3).
