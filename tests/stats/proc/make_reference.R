# Writes reference.json, which test_proc.py reads: seeded samples, and pROC's values on them.
#
#     micromamba create -n proc -c conda-forge r-base r-proc r-jsonlite
#     micromamba run -n proc Rscript tests/stats/proc/make_reference.R

suppressPackageStartupMessages(library(pROC))
set.seed(1988, kind = "Mersenne-Twister", normal.kind = "Inversion", sample.kind = "Rejection")

# Two correlated markers. They are rounded here, so that the file holds exactly what pROC saw.
draw <- function(negatives, positives, shift, record = function(x) round(x, 4)) {
  y <- sample(rep(0:1, c(negatives, positives)))
  common <- rnorm(length(y))
  marker <- function(by) record(0.6 * common + 0.8 * rnorm(length(y)) + by * y)
  list(y = y, a = marker(shift), b = marker(shift / 2))
}

samples <- list(
  continuous = draw(70, 50, 1.4),
  tied = draw(60, 40, 1.2, function(x) round(x, 1)),
  ordinal = draw(50, 40, 1.5, function(x) findInterval(x, c(-0.5, 0.3, 1, 1.8)) + 1),
  binary = draw(30, 20, 1.5, function(x) as.integer(x > 0.6)),
  few_positives = draw(192, 8, 1.5),
  few_negatives = draw(6, 74, 1.5),
  tiny = draw(4, 3, 1),
  reversed = draw(30, 30, -0.8),
  separated = draw(10, 8, 7)
)

# The direction is fixed, since pROC would otherwise choose it from the data.
curve <- function(rows, marker) roc(rows$y, rows[[marker]], levels = 0:1, direction = "<")

describe <- function(found) {
  # Under the diagonal, pROC gives McClish's standardised area only when asked to.
  partial <- function(max_fpr) {
    area <- function(correct) as.numeric(auc(
      found, partial.auc = c(1, 1 - max_fpr), partial.auc.correct = correct,
      allow.invalid.partial.auc.correct = TRUE
    ))
    list(max_fpr = max_fpr, raw = area(FALSE), standardized = area(TRUE))
  }
  points <- coords(found, "all", ret = c("specificity", "sensitivity"))
  at <- function(specificity) list(
    specificity = specificity,
    interpolated = coords(found, specificity, "specificity", ret = "sensitivity")$sensitivity,
    best_point = max(points$sensitivity[points$specificity >= specificity - 1e-12])
  )
  list(
    auc = as.numeric(auc(found)),
    variance = var(found, method = "delong"),
    interval_95 = ci.auc(found, 0.95, method = "delong")[c(1, 3)],
    interval_80 = ci.auc(found, 0.80, method = "delong")[c(1, 3)],
    partial = lapply(c(0.1, 0.25, 0.5), partial),
    youden = coords(found, "best", best.method = "youden",
                    ret = c("threshold", "sensitivity", "specificity")),
    sensitivity = lapply(c(0.5, 0.8, 0.9, 0.95), at)
  )
}

delong <- function(first, second, paired) {
  test <- roc.test(first, second, method = "delong", paired = paired)
  c(
    list(statistic = unname(test$statistic), p = test$p.value),
    if (paired) list(interval = as.numeric(test$conf.int)) else list(df = unname(test$parameter))
  )
}

# Each sample's marker a is tested against its own b, and against b of the next sample.
following <- setNames(c(names(samples)[-1], names(samples)[1]), names(samples))
results <- sapply(names(samples), simplify = FALSE, function(name) {
  rows <- samples[[name]]
  a <- curve(rows, "a")
  b <- curve(rows, "b")
  other <- following[[name]]
  c(rows, list(
    markers = list(a = describe(a), b = describe(b)),
    paired = delong(a, b, TRUE),
    unpaired = c(list(other = other), delong(a, curve(samples[[other]], "b"), FALSE))
  ))
})

# One line for each sample.
json <- function(x) jsonlite::toJSON(x, auto_unbox = TRUE, digits = NA, na = "string")
versions <- list(R = as.character(getRversion()), pROC = as.character(packageVersion("pROC")))
script <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
writeLines(
  c(
    sprintf('{"versions":%s,"samples":{', json(versions)),
    paste(sprintf('"%s":%s', names(results), sapply(results, json)), collapse = ",\n"),
    "}}"
  ),
  file.path(dirname(script), "reference.json")
)
