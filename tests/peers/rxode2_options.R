# Checks the draws and the options of rxSolve() against closed forms.
# The arguments are the exported OPTIONS and HEAVY_TAILS models.
suppressMessages(source(commandArgs(trailingOnly = TRUE)[1]))
near <- function(found, wanted, within = 1e-6) all(abs(found - wanted) <= within)
fails <- function(work, words) grepl(words, tryCatch({ work; "" }, error = conditionMessage))
events <- data.frame(TIME = c(0, 0, 10), AMT = c(0, 100, 0), OCC = c(1, 1, 2), SITE = 1)

people <- rxSolve(m, events, nSub = 2000, seed = 1)
first <- people[people$time == 0, ]
last <- people[people$time == 10, ]
stopifnot(
  "covariances" = near(cov(first[c("one", "two")]), c(0.09, 0.03, 0.03, 0.04), 0.01),
  "one draw for a subject" = all(first$one == last$one),
  "a draw for each occasion" = near(var(first$visit - last$visit), 0.5, 0.06),
  "one draw for a site" = length(unique(people$site)) == 1,
  "residual error" = near(sd(last$sim / last$ipredSim), 0.2, 0.015),
  "many rows" = nrow(rxSolve(m, events, nSub = 20000)) == 40000,
  "the seed" = identical(rxSolve(m, events, seed = 1), rxSolve(m, events, seed = 1))
)

by_et <- et(et(c(0, 10)), amt = 100, ii = 10, addl = 1)
typical <- function(model, ...) suppressMessages(rxSolve(model, ..., omega = NA, sigma = NA))
stopifnot(
  "a trough" = near(typical(m, events)$sim, c(0, 100 * exp(-1))),
  "rxode2()" = near(typical(suppressMessages(rxode2(m)), events)$y, c(0, 100 * exp(-1))),
  "piping" = near(typical(suppressMessages(ini(m, k = 0.2)), events)$y, c(0, 100 * exp(-2))),
  "zeroRe()" = near(suppressMessages(rxSolve(zeroRe(m), events))$sim, c(0, 100 * exp(-1))),
  "params" = near(typical(m, c(k = 0.3), events)$y, c(0, 100 * exp(-3))),
  "params by subject" = near(typical(m, events, data.frame(k = 1:2 / 10))$y, c(0, 100 * exp(-1), 0, 100 * exp(-2))),
  "et()" = near(typical(m, by_et)$y, 100 * c(1, 1 + exp(-1))),
  "an option that is not followed" = fails(rxSolve(m, events, nStud = 2), "nStud"),
  "a bad row" = fails(rxSolve(m, transform(events, CMT = 9)), "Event row 2")
)

other <- function() {
  model({
    d/dt(a) <- -0.1 * a
  })
}
stopifnot("another model" = inherits(suppressMessages(rxSolve(other, events)), "rxSolve"))

suppressMessages(source(commandArgs(trailingOnly = TRUE)[2]))
both <- data.frame(TIME = c(0, 10, 10), AMT = c(100, 0, 0), DVID = c(NA, 1, 2))
drawn <- rxSolve(m, both, nSub = 6000, seed = 1)
errors <- matrix(log(drawn$sim / drawn$ipredSim), nrow = 2)
stopifnot(
  "t tails" = ks.test(errors[1, ] / 0.2, "pt", 3)$p.value > 0.001,
  "t tails from an expression" = ks.test(errors[2, ] / 0.1, "pt", 2)$p.value > 0.001,
  "a t draw of its own for each subject" = !anyDuplicated(errors[1, ]),
  "the seed of t draws" = identical(rxSolve(m, both, seed = 1), rxSolve(m, both, seed = 1)),
  "no t draws" = near(typical(m, both)$sim, c(100, 50) * exp(-1))
)
cat("ok     draws and options\n")
