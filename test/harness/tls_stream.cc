#include "test/harness/tls_stream.h"

#include <openssl/ssl.h>

#include <array>
#include <cstddef>
#include <utility>

#include "test/harness/error.h"

namespace nlc::harness {

TlsStream::TlsStream(Socket socket, const KeyPair& identity)
    : socket_(std::move(socket)), session_(nullptr, SSL_free) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context(SSL_CTX_new(TLS_server_method()),
                                                             SSL_CTX_free);
  if (SSL_CTX_use_certificate_chain_file(context.get(), identity.certificate_file.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context.get(), identity.key_file.c_str(), SSL_FILETYPE_PEM) !=
          1) {
    Fail("cannot serve TLS with {}", identity.certificate_file);
  }
  session_.reset(SSL_new(context.get()));
  SSL_set_bio(session_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(session_.get());
}

bool TlsStream::Receive(std::string& buffer, Duration timeout) {
  std::string encrypted;
  if (!socket_.Receive(encrypted, timeout)) return false;
  BIO_write(SSL_get_rbio(session_.get()), encrypted.data(), static_cast<int>(encrypted.size()));
  std::array<char, 16384> bytes{};
  std::size_t size = 0;
  while (SSL_read_ex(session_.get(), bytes.data(), bytes.size(), &size) == 1) {
    buffer.append(bytes.data(), size);
  }
  return SSL_get_error(session_.get(), 0) == SSL_ERROR_WANT_READ && Flush();
}

bool TlsStream::Send(std::string_view bytes) {
  return SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0 && Flush();
}

bool TlsStream::Flush() {
  BIO* output = SSL_get_wbio(session_.get());
  std::string encrypted(BIO_ctrl_pending(output), '\0');
  BIO_read(output, encrypted.data(), static_cast<int>(encrypted.size()));
  return socket_.Send(encrypted);
}

}  // namespace nlc::harness
