      * PAYMENT - a record of 16 bytes, in files and in messages.
           05 PAYMENT-ACCOUNT          PIC X(10).
           05 PAYMENT-AMOUNT           PIC S9(9)V99 COMP-3.
