      * A subprogram of calls.cob, which writes to a file of its own.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. CREDIT.
       ENVIRONMENT DIVISION.
       INPUT-OUTPUT SECTION.
       FILE-CONTROL.
           SELECT OPTIONAL POSTINGS ASSIGN TO "postings.txt"
               ORGANIZATION LINE SEQUENTIAL.
       DATA DIVISION.
       FILE SECTION.
       FD  POSTINGS.
       01  POSTING  PIC 9(3).
       LINKAGE SECTION.
       01  ACCOUNT  PIC X(4).
       01  BALANCE  PIC 9(3).
       PROCEDURE DIVISION USING ACCOUNT BALANCE.
           ADD 10 TO BALANCE
           OPEN EXTEND POSTINGS
           WRITE POSTING FROM BALANCE
           CLOSE POSTINGS
           GOBACK.
