"""A run of one compartment, whose records the tests replace."""

import numpy as np

import etascope

TIMES = np.array([1.0, 4.0, 9.0])
DATA = "ID,TIME,AMT,DV,WT\n1,0,100,.,70\n1,1,.,5,70\n1,4,.,4,70\n1,9,.,2,70\n"
RECORDS = {
    "PROBLEM": "A test",
    "INPUT": "ID TIME AMT DV WT",
    "DATA": "data.csv IGNORE=@",
    "SUBROUTINES": "ADVAN1 TRANS2",
    "PK": "CL=THETA(1)*EXP(ETA(1))\nV=THETA(2)\nS1=V",
    "ERROR": "Y=F*(1+EPS(1))",
    "THETA": "(0,2) ; CL\n(0,10) ; V",
    "OMEGA": "0.09",
    "SIGMA": "0.04 0.25",
}
BOLUS = 10 * np.exp(-0.2 * TIMES)


def predicted(path):
    run = etascope.read_nonmem(path)
    return etascope.simulate(run.model, run.events, typical=True, carry="nocb")["PRED"]
