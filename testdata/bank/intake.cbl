      * intake - the program that PAYMENTS triggers.  A good line goes
      * to SCREENING as "REF PAYER PAYEE CENTS", and any other to
      * REJECTED as it is.  Each get commits with its put.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. INTAKE.

       ENVIRONMENT DIVISION.
       CONFIGURATION SECTION.
       SPECIAL-NAMES.
           CLASS NAME-TEXT IS 'A' THRU 'Z' '0' THRU '9'.

       DATA DIVISION.
       WORKING-STORAGE SECTION.
       01  MQ-CONSTANTS.               COPY CMQV.
       01  TRIGGER-ARGUMENT.           COPY CMQTMC2V.
       01  OBJECT-DESCRIPTOR.          COPY CMQODV.
       01  MESSAGE-DESCRIPTOR.         COPY CMQMDV.
       01  GET-OPTIONS.                COPY CMQGMOV.
       01  PUT-OPTIONS.                COPY CMQPMOV.
       01  HCONN                       PIC S9(9) BINARY.
       01  HOBJ                        PIC S9(9) BINARY.
       01  DATA-LENGTH                 PIC S9(9) BINARY.
       01  COMPCODE                    PIC S9(9) BINARY.
       01  REASON                      PIC S9(9) BINARY.
       01  PAYMENT.
           05 PAYMENT-REF              PIC X(5).
           05 PAYMENT-PAYER            PIC X(9).
           05 PAYMENT-PAYEE            PIC X(9).
           05 PAYMENT-UNITS            PIC 9(7).
           05 PAYMENT-POINT            PIC X.
           05 PAYMENT-CENTS            PIC 99.
           05 PAYMENT-REST             PIC X(47).
       01  CENTS                       PIC Z(9).
       01  RESULT                      PIC X(80).

       PROCEDURE DIVISION.
       MAIN-LINE.
           ACCEPT MQTMC2 FROM ARGUMENT-VALUE
           CALL 'MQCONN' USING MQTMC2-QMGRNAME HCONN COMPCODE REASON
           PERFORM CHECK-CALL
           MOVE MQTMC2-QNAME TO MQOD-OBJECTNAME
           CALL 'MQOPEN' USING HCONN MQOD MQOO-INPUT-SHARED HOBJ
               COMPCODE REASON
           PERFORM CHECK-CALL
           MOVE MQGMO-SYNCPOINT TO MQGMO-OPTIONS
           COMPUTE MQPMO-OPTIONS = MQPMO-SYNCPOINT + MQPMO-NEW-MSG-ID
           PERFORM GET-PAYMENT
           PERFORM UNTIL REASON = MQRC-NO-MSG-AVAILABLE
               PERFORM CHECK-CALL
               PERFORM JUDGE-PAYMENT
               PERFORM PUT-AND-COMMIT
               PERFORM GET-PAYMENT
           END-PERFORM
           CALL 'MQDISC' USING HCONN COMPCODE REASON
           STOP RUN.

       GET-PAYMENT.
           MOVE SPACES TO PAYMENT
           MOVE MQMI-NONE TO MQMD-MSGID
           MOVE MQCI-NONE TO MQMD-CORRELID
           CALL 'MQGET' USING HCONN HOBJ MQMD MQGMO
               BY CONTENT LENGTH OF PAYMENT
               BY REFERENCE PAYMENT DATA-LENGTH COMPCODE REASON.

       JUDGE-PAYMENT.
           IF PAYMENT-REF NOT = SPACES AND PAYMENT-PAYER NOT = SPACES
                   AND PAYMENT-PAYEE NOT = SPACES
                   AND FUNCTION TRIM (PAYMENT-REF) IS NAME-TEXT
                   AND FUNCTION TRIM (PAYMENT-PAYER) IS NAME-TEXT
                   AND FUNCTION TRIM (PAYMENT-PAYEE) IS NAME-TEXT
                   AND PAYMENT-UNITS IS NUMERIC AND PAYMENT-POINT = '.'
                   AND PAYMENT-CENTS IS NUMERIC AND PAYMENT-REST = ' '
                   AND PAYMENT-UNITS + PAYMENT-CENTS > 0
               COMPUTE CENTS = 100 * PAYMENT-UNITS + PAYMENT-CENTS
               MOVE FUNCTION CONCATENATE (
                   FUNCTION TRIM (PAYMENT-REF) ' '
                   FUNCTION TRIM (PAYMENT-PAYER) ' '
                   FUNCTION TRIM (PAYMENT-PAYEE) ' '
                   FUNCTION TRIM (CENTS)) TO RESULT
               MOVE FUNCTION STORED-CHAR-LENGTH (RESULT) TO DATA-LENGTH
               MOVE 'SCREENING' TO MQOD-OBJECTNAME
           ELSE
               MOVE PAYMENT TO RESULT
               MOVE 'REJECTED' TO MQOD-OBJECTNAME
           END-IF.

       PUT-AND-COMMIT.
           CALL 'MQPUT1' USING HCONN MQOD MQMD MQPMO DATA-LENGTH RESULT
               COMPCODE REASON
           PERFORM CHECK-CALL
           CALL 'MQCMIT' USING HCONN COMPCODE REASON
           PERFORM CHECK-CALL.

      * Ending without MQDISC backs out whatever is uncommitted.
       CHECK-CALL.
           IF COMPCODE NOT = MQCC-OK
               DISPLAY 'intake: MQ reason ' REASON UPON SYSERR
               STOP RUN RETURNING 8
           END-IF.
