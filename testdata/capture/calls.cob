      * Calls a separate program and a contained one, and then ends as
      * its argument says: with a code, a runtime error or a signal.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. CALLS.
       DATA DIVISION.
       WORKING-STORAGE SECTION.
       01  ENDING   PIC X(8).
       01  ACCOUNT  PIC X(4) VALUE "A-17".
       01  BALANCE  PIC 9(3) VALUE 100.
       PROCEDURE DIVISION.
           ACCEPT ENDING FROM COMMAND-LINE
           CALL "CREDIT" USING ACCOUNT BALANCE
           CALL "CREDIT" USING ACCOUNT BALANCE
           CALL "HALVE" USING ACCOUNT BALANCE
           DISPLAY BALANCE
           EVALUATE ENDING
               WHEN "code"   MOVE 8 TO RETURN-CODE
               WHEN "error"  CALL "NOWHERE"
               WHEN "fault"  CALL "raise" USING BY VALUE 11
               WHEN "kill"   CALL "raise" USING BY VALUE 9
           END-EVALUATE
           STOP RUN.

       IDENTIFICATION DIVISION.
       PROGRAM-ID. HALVE.
       DATA DIVISION.
       LINKAGE SECTION.
       01  ACCOUNT  PIC X(4).
       01  BALANCE  PIC 9(3).
       PROCEDURE DIVISION USING ACCOUNT BALANCE.
           DIVIDE 2 INTO BALANCE
           GOBACK.
       END PROGRAM HALVE.
       END PROGRAM CALLS.
