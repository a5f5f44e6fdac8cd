# psrgrade for macOS and Windows. In the repository's folder:
#     docker build --tag psrgrade --file grader/Dockerfile .
FROM python:3.12-slim-bookworm
COPY . /src
RUN bash /src/grader/psrgrade/gradescope/setup.sh \
        --constraint /src/constraints.txt "/src[autograder,neural]" \
    && rm -rf /src
WORKDIR /work
# It stays root, so that it can run each submission as a separate user.
ENTRYPOINT ["/opt/psrgrade/bin/psrgrade"]
