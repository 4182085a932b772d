# lintr on every R file. It can see only the functions that are in scope, so each folder is linted
# with its own definitions attached. The package's come from its sources: no build is needed.

lint_with <- function(files, definitions) {
  scope <- attach(NULL, name = "definitions")
  on.exit(detach("definitions"))
  for (file in definitions) {
    sys.source(file, scope, chdir = TRUE)
  }
  unlist(lapply(files, lintr::lint), recursive = FALSE)
}

r_files <- function(folders, pattern = "[.]R$") {
  list.files(folders, pattern, full.names = TRUE, recursive = TRUE)
}

package <- r_files("R")
lints <- c(
  lint_with(c(setdiff(package, "R/RcppExports.R"), r_files("scripts")), package),
  lint_with(r_files("vignettes", "[.]Rmd$"), package),
  lint_with(r_files("tools"), c(package, r_files("tools/detect"))),
  lint_with(r_files("bench"), c(package, r_files("bench/parts"))),
  lint_with(r_files("tests"), c(package, r_files("tools/detect"), r_files("tests", "^helper-")))
)
for (lint in lints) {
  print(lint)
}
quit(status = as.integer(length(lints) > 0L))
