      * load-payments FILE QUEUE - put a file of payment records on a
      * queue, all or nothing, and print their count and total.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. LOADPAY.

       ENVIRONMENT DIVISION.
       INPUT-OUTPUT SECTION.
       FILE-CONTROL.
           SELECT PAYMENTS ASSIGN TO FILE-PATH
               ORGANIZATION IS SEQUENTIAL
               FILE STATUS IS FILE-STATE.

       DATA DIVISION.
       FILE SECTION.
       FD  PAYMENTS.
       01  PAYMENT.
           COPY PAYMENT.

       WORKING-STORAGE SECTION.
       01  MQ-CONSTANTS.
           COPY CMQV.
       01  OBJECT-DESCRIPTOR.
           COPY CMQODV.
       01  MESSAGE-DESCRIPTOR.
           COPY CMQMDV.
       01  PUT-OPTIONS.
           COPY CMQPMOV.
       01  QMGR-NAME                   PIC X(48) VALUE SPACES.
       01  HCONN                       PIC S9(9) BINARY.
       01  HOBJ                        PIC S9(9) BINARY.
       01  OPTIONS                     PIC S9(9) BINARY.
       01  BUFFER-LENGTH               PIC S9(9) BINARY.
       01  COMPCODE                    PIC S9(9) BINARY.
       01  REASON                      PIC S9(9) BINARY.
       01  SHOWN-REASON                PIC 9(4).
       01  FILE-PATH                   PIC X(256).
       01  FILE-STATE                  PIC XX.
           88 FILE-IS-GOOD             VALUE '00'.
           88 FILE-HAS-ENDED           VALUE '10'.
       01  RECORD-COUNT                PIC 9(6) VALUE 0.
       01  TOTAL                       PIC S9(13)V99 COMP-3 VALUE 0.
       01  SHOWN-TOTAL                 PIC -(13)9.99.

       PROCEDURE DIVISION.
       MAIN-LINE.
           ACCEPT FILE-PATH FROM ARGUMENT-VALUE
           ACCEPT MQOD-OBJECTNAME FROM ARGUMENT-VALUE
           CALL 'MQCONN' USING QMGR-NAME HCONN COMPCODE REASON
           PERFORM CHECK-CALL
           COMPUTE OPTIONS = MQOO-OUTPUT + MQOO-FAIL-IF-QUIESCING
           CALL 'MQOPEN' USING HCONN MQOD OPTIONS HOBJ COMPCODE REASON
           PERFORM CHECK-CALL

           OPEN INPUT PAYMENTS
           PERFORM UNTIL NOT FILE-IS-GOOD
               READ PAYMENTS
               IF FILE-IS-GOOD
                   PERFORM PUT-PAYMENT
               END-IF
           END-PERFORM
           IF NOT FILE-HAS-ENDED
               DISPLAY 'file status ' FILE-STATE UPON SYSERR
               PERFORM GIVE-UP
           END-IF
           CLOSE PAYMENTS

           CALL 'MQCMIT' USING HCONN COMPCODE REASON
           PERFORM CHECK-CALL
           CALL 'MQCLOSE' USING HCONN HOBJ MQCO-NONE COMPCODE REASON
           CALL 'MQDISC' USING HCONN COMPCODE REASON
           MOVE TOTAL TO SHOWN-TOTAL
           DISPLAY RECORD-COUNT ' payments, total '
               FUNCTION TRIM(SHOWN-TOTAL)
           STOP RUN.

       PUT-PAYMENT.
           ADD 1 TO RECORD-COUNT
           IF PAYMENT-AMOUNT IS NOT NUMERIC
               DISPLAY 'record ' RECORD-COUNT ' has a bad amount'
                   UPON SYSERR
               PERFORM GIVE-UP
           END-IF
           ADD PAYMENT-AMOUNT TO TOTAL
           MOVE MQPER-PERSISTENT TO MQMD-PERSISTENCE
           MOVE MQFMT-NONE TO MQMD-FORMAT
           COMPUTE MQPMO-OPTIONS = MQPMO-SYNCPOINT + MQPMO-NEW-MSG-ID
               + MQPMO-FAIL-IF-QUIESCING
           MOVE LENGTH OF PAYMENT TO BUFFER-LENGTH
           CALL 'MQPUT' USING HCONN HOBJ MQMD MQPMO
               BUFFER-LENGTH PAYMENT COMPCODE REASON
           PERFORM CHECK-CALL.

       CHECK-CALL.
           IF COMPCODE = MQCC-FAILED
               MOVE REASON TO SHOWN-REASON
               DISPLAY 'MQ reason ' SHOWN-REASON UPON SYSERR
               PERFORM GIVE-UP
           END-IF.

       GIVE-UP.
           CALL 'MQBACK' USING HCONN COMPCODE REASON
           CLOSE PAYMENTS
           MOVE 8 TO RETURN-CODE
           STOP RUN.
