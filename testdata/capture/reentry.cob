      * Calls itself at an ENTRY, as a program does that handles its own
      * errors, and then stops.
       IDENTIFICATION DIVISION.
       PROGRAM-ID. REENTRY.
       PROCEDURE DIVISION.
           CALL "SIDE-DOOR"
           DISPLAY "back"
           STOP RUN.
           ENTRY "SIDE-DOOR".
           GOBACK.
