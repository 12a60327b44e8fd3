# ---- Single doses as they reach the body ----

# The time after which less than 1e-15 of a dose is still in a transit chain.
transit_reach <- function(n, mtt) (n + 38 + 9 * sqrt(n + 1)) * mtt / (n + 1)

dose_variables <- function(equations, values, time, amount) {
  values[, "etascope.time"] <- time
  evaluate(equations, cbind(values, etascope.amount.0 = amount))
}

# The dose rows, each with its lag, which its ADDL doses keep.
dose_rows <- function(equations, rows, inputs) {
  doses <- rows[rows$is_dose, ]
  variables <- dose_variables(equations, inputs$on_rows[doses$row, , drop = FALSE], doses$clock, doses$amt)
  doses$lag <- property_of(variables, "alag", doses$cmt, 0)
  refuse(!is.finite(doses$lag) | doses$lag < 0, doses$line, "the lag is negative or has no value.")
  doses
}

# Adds what each dose delivers, for how long, and what it sends into each transit chain.
with_delivery <- function(equations, doses, values) {
  variables <- dose_variables(equations, values, doses$entry, doses$amt)
  share <- property_of(variables, "f", doses$cmt, 1)
  refuse(!is.finite(share) | share < 0, doses$line, "the bioavailability is negative or has no value.")
  by_rate <- doses$rate == -1
  by_duration <- doses$rate == -2 & doses$dur == 0
  doses$rate[by_rate] <- property_of(variables, "rate", doses$cmt, NA)[by_rate]
  doses$dur[by_duration] <- property_of(variables, "dur", doses$cmt, NA)[by_duration]
  pace <- ifelse(by_rate, doses$rate, ifelse(by_duration, doses$dur, 1))
  refuse(!is.finite(pace) | pace <= 0, doses$line, "the model must give a rate() or dur() above zero.")
  doses$delivered <- share * doses$amt
  doses$dur <- ifelse(doses$rate > 0, doses$delivered / doses$rate, doses$dur)
  doses$reach <- doses$dur
  for (number in seq_along(equations$transits)) {
    feeds <- equations$transits[[number]]$dosed == 0 | equations$transits[[number]]$dosed == doses$cmt
    field <- function(name, otherwise) ifelse(feeds, variables[[own(name, number)]], otherwise)
    n <- field("n", 1)
    mtt <- field("mtt", 1)
    bio <- field("bio", 0)
    is_legal <- is.finite(n + mtt + bio) & n >= 0 & mtt > 0 & bio >= 0
    refuse(!is_legal, doses$line, "transit() needs n of at least 0, mtt above 0 and a bioavailability of at least 0.")
    doses[own(c("n", "mtt", "bio"), number)] <- list(n, mtt, bio)
    doses$reach <- pmax(doses$reach, ifelse(feeds, transit_reach(n, mtt), 0))
  }
  doses
}

# The last row before each dose enters. With `inclusive`, rows at that very time count.
last_row <- function(doses, rows, inclusive) {
  is_row <- rep(c(FALSE, TRUE), c(nrow(doses), nrow(rows)))
  merged <- order(c(doses$lane, rows$lane), c(doses$entry, rows$clock), xor(is_row, inclusive))
  cumsum(is_row[merged])[order(merged)][!is_row]
}

# The doses that the rows give, each ADDL dose on its own, with the F in force when it enters.
listed_doses <- function(equations, doses, rows, inputs) {
  room <- (pmin(doses$lane_end, doses$cancelled) - doses$clock) / ifelse(doses$ii > 0, doses$ii, Inf)
  counts <- 1 + pmin(doses$addl, floor(room + 1e-9))
  doses <- doses[rep(seq_len(nrow(doses)), counts), ]
  doses$entry <- as_written(doses$clock + (sequence(counts) - 1) * doses$ii + doses$lag)
  before <- pmax(last_row(doses, rows, inclusive = FALSE), doses$row)
  at_own_row <- doses$entry == doses$clock
  following <- ifelse(at_own_row, doses$row, rows$following[before])
  # A row that only changes a covariate, at the very time of the dose, has acted already.
  has_acted <- at_own_row | rows$evid[following] == 2 & rows$clock[following] == doses$entry
  doses$rank <- doses$row + ORDER$dose
  with_delivery(equations, doses, inputs$between(ifelse(has_acted, following, before), following))
}

# As in NONMEM, a modelled rate follows the covariates while the infusion runs. Each such infusion becomes
# pieces of constant rate, from row to row. Only the first has an AMT, so that tad() sees one dose.
in_pieces <- function(equations, doses, rows, inputs) {
  is_running <- rows$rate[doses$row] == -1 & doses$dur > 0
  pieces <- doses[!is_running, ]
  piece <- doses[is_running, ]
  while (nrow(piece)) {
    before <- last_row(piece, rows, inclusive = TRUE)
    following <- rows$following[before]
    rate_at <- function(time) {
      variables <- dose_variables(equations, inputs$between(before, following), time, rows$amt[piece$row])
      property_of(variables, "rate", piece$cmt, NA)
    }
    rate <- rate_at(piece$entry + 1e-9 * piece$dur)
    refuse(!is.finite(rate) | rate <= 0, piece$line, "the modelled rate is not above zero.")
    until <- ifelse(following > before, rows$clock[following], Inf)
    goes_on <- piece$delivered / rate > until - piece$entry
    piece$dur <- pmin(piece$delivered / rate, until - piece$entry)
    follows_time <- rate_at(piece$entry + (1 - 1e-9) * piece$dur) != rate
    refuse(follows_time, piece$line, "the modelled rate changes with time during the infusion.")
    rest <- piece
    rest[c("entry", "amt", "delivered")] <- list(until, 0, piece$delivered - rate * piece$dur)
    piece$delivered <- rate * piece$dur
    pieces <- rbind(pieces, piece)
    piece <- rest[goes_on, ]
  }
  pieces
}

# The dose of each steady-state row, as the last of its endless series.
steady_series <- function(equations, doses, inputs) {
  series <- doses[doses$ss > 0, ]
  series$entry <- series$clock + series$lag
  series <- with_delivery(equations, series, inputs$on_rows[series$row, , drop = FALSE])
  # A constant infusion is a series of doses that last their whole interval. Neither F nor a lag applies.
  constant <- series$ii == 0
  series[constant, c("amt", "delivered")] <- series$rate[constant]
  series[constant, c("ii", "dur")] <- 1
  series$lag[constant] <- 0
  series$reach <- pmax(series$reach, series$dur)
  series$rank <- series$row + ORDER$earlier_dose
  series
}

# The doses of each series that still matter at its row's time, oldest first, down to the age `youngest`.
earlier_doses <- function(series, youngest) {
  oldest <- floor((series$lag + series$reach) / series$ii) + 1
  refuse(oldest > 2000, series$line, "more than 2,000 doses of the series are on their way at once.")
  counts <- oldest - youngest + 1
  doses <- series[rep(seq_len(nrow(series)), counts), ]
  age <- rep(oldest, counts) - sequence(counts) + 1
  doses$entry <- as_written(doses$clock + as_written(doses$lag - age * doses$ii))
  doses
}
