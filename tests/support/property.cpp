#include "support/support.hpp"

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>

namespace lamina::test {

void forAll(int cases, const std::function<std::string()>& property) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = cases;
  rc::detail::TestListenerAdapter quiet;
  const auto holds = [&] {
    if (const std::string fault = property(); !fault.empty()) RC_FAIL(fault);
  };
  const rc::detail::TestResult result = rc::detail::checkTestable(holds, rc::detail::TestMetadata(), parameters, quiet);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  CHECK_MESSAGE(result.is<rc::detail::SuccessResult>(), report.str());
}

int pick(int low, int high) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1)); }

}  // namespace lamina::test
