# OWNER: fill in these three. The contact must be a Google account to see the reports.
homepage: OWNER_REPOSITORY_URL
main_repo: OWNER_REPOSITORY_URL
primary_contact: OWNER_CONTACT_EMAIL

language: rust
base_os_version: ubuntu-24-04
sanitizers:
  - address
fuzzing_engines:
  - libfuzzer
coverage_extra_args: -ignore-filename-regex=.*/rustc/.*
