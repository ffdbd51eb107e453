// Scripts with which a shell asks `nlctl __complete` what may come next.

#ifndef NLC_CMD_NLCTL_COMPLETION_H_
#define NLC_CMD_NLCTL_COMPLETION_H_

#include <string_view>

namespace nlc::nlctl {

inline std::string_view CompletionScript(std::string_view shell) {
  if (shell == "bash") {
    return R"sh(_nlctl() {
  mapfile -t COMPREPLY < <(nlctl __complete "${COMP_WORDS[@]:1:COMP_CWORD}" | grep -v '^:')
}
complete -o default -F _nlctl nlctl
)sh";
  }
  if (shell == "zsh") {
    return R"sh(#compdef nlctl
_nlctl() {
  compadd -- ${(f)"$(nlctl __complete "${(@)words[2,CURRENT]}" | grep -v '^:')"} || _files
}
if [[ $funcstack[1] == _nlctl ]]; then _nlctl; else compdef _nlctl nlctl; fi
)sh";
  }
  return R"sh(complete -c nlctl -a '(nlctl __complete (commandline -opc)[2..] (commandline -ct | string collect -a) | string match -v ":*")'
)sh";
}

}  // namespace nlc::nlctl

#endif  // NLC_CMD_NLCTL_COMPLETION_H_
