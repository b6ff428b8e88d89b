      * Writes a payment for each line of its input, which has a payee
      * and an amount.  It knows nothing of queues or events.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. PAYRUN.
       ENVIRONMENT DIVISION.
       INPUT-OUTPUT SECTION.
       FILE-CONTROL.
           SELECT REQUESTS ASSIGN TO KEYBOARD
               ORGANIZATION LINE SEQUENTIAL.
           SELECT PAYMENTS ASSIGN TO "payments.dat"
               ORGANIZATION SEQUENTIAL.
       DATA DIVISION.
       FILE SECTION.
       FD  REQUESTS.
       01  REQUEST       PIC X(40).
       FD  PAYMENTS.
       COPY "payment.cpy".
       WORKING-STORAGE SECTION.
       01  AMOUNT-TEXT   PIC X(16).
       01  WRITTEN       PIC 9(6) VALUE 0.
       PROCEDURE DIVISION.
           OPEN INPUT REQUESTS OUTPUT PAYMENTS
           PERFORM FOREVER
               READ REQUESTS AT END EXIT PERFORM END-READ
               ADD 1 TO WRITTEN
               MOVE WRITTEN TO PAYMENT-ID
               UNSTRING REQUEST DELIMITED BY SPACE
                   INTO PAYEE AMOUNT-TEXT
               MOVE FUNCTION NUMVAL(AMOUNT-TEXT) TO AMOUNT
               MOVE "EUR" TO CURRENCY-CODE
               WRITE PAYMENT
           END-PERFORM
           CLOSE REQUESTS PAYMENTS
           DISPLAY WRITTEN " WRITTEN"
           STOP RUN.
