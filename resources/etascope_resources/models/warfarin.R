warfarin <- function() {
  description <- "Warfarin's effect on the INR, by CYP2C9 and VKORC1 genotype. Oral doses are absorbed at once. Set AMIO to 1 for a patient on amiodarone. INR0 is the study's mean; the study used each patient's own INR before treatment."
  reference <- "Xia, Sci Rep 2024;14:14894"
  note <- "Parameters as nlmixr2lib transcribes them; the paper itself was not opened. For research and teaching, not for dosing a patient."
  units <- list(time = "h", dosing = "mg")
  route <- "Oral"
  covariateData <- list(CYP2C9 = "*1/*1, *1/*2, *1/*3, *2/*2, *2/*3 or *3/*3", VKORC1 = "AA, GA or GG", AGE = "Age (years)", WT = "Weight (kg)", AMIO = "1 on amiodarone, else 0")
  covariateDefault <- list(AMIO = "0")
  covariateRange <- list(AGE = "1 to 82", WT = "7 to 106")
  covariateRangeSource <- "The range of the study's patients, as nlmixr2lib transcribes it. They were Han Chinese, and mostly adults."
  keywords <- "anticoagulant, pharmacogenetics, PK/PD"
  typical <- list(CYP2C9 = "*1/*1", VKORC1 = "AA", AGE = "55", WT = "60", AMIO = "0")
  regimen <- list(amount = "3", route = "Oral", interval = "24", count = "40")
  sampling <- "72, 168 to 840 by 168"
  ini({
    CL1 <- 0.174; label("Clearance for each *1 allele (L/h)")
    CL2 <- 0.0879; label("Clearance for each *2 allele (L/h)")
    CL3 <- 0.0422; label("Clearance for each *3 allele (L/h)")
    CL.AGE <- 0.00571; label("Fall in clearance for each year of age")
    V <- 14.3; label("Volume (L)")
    EC50.G <- 4.3; label("EC50 for each G allele (mg/L)")
    EC50.A <- 1.14; label("EC50 for each A allele (mg/L)")
    EC50.WT <- 1.34; label("Exponent of weight on EC50")
    EC50.AMIO <- fixed(0.398); label("Ratio of EC50 on amiodarone")
    hill <- 1.39; label("Steepness of the effect")
    MTT1 <- 27.2; label("Transit time of the fast chain (h)")
    MTT2 <- 110.9; label("Transit time of the slow chain (h)")
    INR0 <- 1.13; label("INR at baseline")
    eta.EC50 ~ 0.271
    prop.sd <- c(0, 0.365); label("Proportional error")
  })
  model({
    # An unknown genotype leaves these unassigned, and so is reported.
    if (CYP2C9 == "*1/*1") alleles <- 2 * CL1
    if (CYP2C9 == "*1/*2") alleles <- CL1 + CL2
    if (CYP2C9 == "*1/*3") alleles <- CL1 + CL3
    if (CYP2C9 == "*2/*2") alleles <- 2 * CL2
    if (CYP2C9 == "*2/*3") alleles <- CL2 + CL3
    if (CYP2C9 == "*3/*3") alleles <- 2 * CL3
    if (VKORC1 == "AA") sensitivity <- 2 * EC50.A
    if (VKORC1 == "GA" || VKORC1 == "AG") sensitivity <- EC50.A + EC50.G
    if (VKORC1 == "GG") sensitivity <- 2 * EC50.G
    CL <- alleles * (1 - CL.AGE * (AGE - 71))
    EC50 <- sensitivity * exp(eta.EC50) * (WT / 60)^EC50.WT * EC50.AMIO^AMIO
    d/dt(central) <- -CL / V * central
    synthesis <- 1 / (1 + (central / V / EC50)^hill)
    d/dt(fast1) <- 3 / MTT1 * (synthesis - fast1)
    d/dt(fast2) <- 3 / MTT1 * (fast1 - fast2)
    d/dt(fast3) <- 3 / MTT1 * (fast2 - fast3)
    d/dt(slow1) <- 3 / MTT2 * (synthesis - slow1)
    d/dt(slow2) <- 3 / MTT2 * (slow1 - slow2)
    d/dt(slow3) <- 3 / MTT2 * (slow2 - slow3)
    fast1(0) <- 1; fast2(0) <- 1; fast3(0) <- 1
    slow1(0) <- 1; slow2(0) <- 1; slow3(0) <- 1
    INR <- INR0 + 20 * (1 - (fast3 + slow3) / 2)
    INR ~ prop(prop.sd)
  })
}
