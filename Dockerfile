FROM python:3.14-slim

# The container may run as any user, and writes only to /data.
RUN useradd --no-create-home --home-dir /data --uid 10001 rowkin && install -d -m 1777 /data
WORKDIR /src
COPY . .
RUN pip install --no-cache-dir -c constraints.txt .
ENV NUMBA_CACHE_DIR=/kernels
RUN rowkin compile && chown -R rowkin /kernels && chmod -R a+rX /kernels

USER 10001
WORKDIR /data
ENV ROWKIN_DATA_DIR=/data HOME=/data

EXPOSE 8000
ENTRYPOINT ["rowkin"]
CMD ["serve", "--host", "0.0.0.0"]
